"""Rounds of work that each leave the broker as they found it. No name is used twice."""

import random

from pika import spec

from support import wire
from support.api import EVERYTHING, Api, path
from support.backlog import numbered_body
from support.raw import RawClient

KIB = 1024
BODY_SIZES = [16] * 20 + [500] * 10 + [8 * KIB] * 10 + [100 * KIB]
QUEUE_KINDS = [{"durable": True}, {"durable": True, "auto_delete": True},
               {"durable": True, "arguments": {"x-max-priority": 3, "x-message-ttl": 3_600_000}},
               {"durable": True, "arguments": {"x-queue-type": "quorum", "x-expires": 3_600_000}},
               {"exclusive": True}, {}]


class Churn:
    """`resident` is a connection that stays, as do the queue `lasting` and its exchange."""

    def __init__(self, broker, resident, seed):
        self.broker = broker
        self.resident = resident
        self.api = Api(broker.http_url)
        self.rng = random.Random(seed)
        self.rounds = 0
        self.messages = 0
        resident.call(spec.Queue.Declare(queue="lasting", durable=True))
        resident.call(spec.Exchange.Declare(exchange="lasting", type="topic", durable=True))

    def run_round(self):
        self.rounds += 1
        name = f"passing-{self.rounds}"
        self._visit(name)
        self._give_up_a_handshake()
        if self.rounds % 10 == 0:
            self._administer(name)

    def _visit(self, name):
        """A connection comes, makes a queue and an exchange, moves messages, and goes."""
        visitor = RawClient(self.broker.url).open(heartbeat=600)
        visitor.call(spec.Queue.Declare(queue=name, **self.rng.choice(QUEUE_KINDS)))
        visitor.call(spec.Exchange.Declare(
            exchange=name, type=self.rng.choice(["direct", "topic", "fanout"]), durable=True))
        for queue, exchange in (name, name), ("lasting", name), (name, "lasting"):
            visitor.call(spec.Queue.Bind(0, queue, exchange, f"{name}.key"))
        bodies = [numbered_body(number, self.rng.choice(BODY_SIZES))
                  for number in range(self.rng.randint(20, 60))]
        visitor.publish_confirmed(f"{name}.key", [(body, wire.PERSISTENT) for body in bodies], name)
        self.messages += len(bodies)

        self.resident.call(spec.Channel.Open(), 2)
        self._consume(self.resident, "lasting", bodies, channel=2)
        self.resident.call(spec.Channel.Close(200, "done", 0, 0), 2)

        # Some are acknowledged, one is held, and the rest go with the queue.
        visitor.call(spec.Basic.Qos(prefetch_count=1))
        self._consume(visitor, name, bodies[:5], channel=1)
        visitor.read_delivery()
        visitor.call(spec.Queue.Unbind(0, "lasting", name, f"{name}.key"))
        visitor.call(spec.Exchange.Delete(exchange=name))
        if self.rng.random() < 0.5:
            visitor.close()
        else:
            visitor.drop()
        self._delete_queue(name)

    @staticmethod
    def _consume(client, queue, bodies, channel):
        client.consume(queue, channel)
        for body in bodies:
            delivery = client.read_delivery(channel)
            assert delivery.body == body
            client.send(spec.Basic.Ack(delivery.method.delivery_tag), channel)

    def _delete_queue(self, name):
        self.resident.send(spec.Queue.Delete(queue=name))
        reply = self.resident.read_method(1)
        if isinstance(reply, spec.Channel.Close):
            # It is exclusive, and about to go with its dropped connection.
            assert reply.reply_code == 405, reply
            self.resident.send(spec.Channel.CloseOk())
            self.resident.call(spec.Channel.Open())

    def _give_up_a_handshake(self):
        client = RawClient(self.broker.url)
        self.rng.choice([client.start, client.tune])()
        client.drop()

    def _administer(self, name):
        self.api.put(path("vhosts", name))
        self.api.put(path("users", name), {"password": name, "tags": "management"})
        self.api.put(path("permissions", name, name), EVERYTHING)
        self.api.put(path("policies", "/", name), {"pattern": "", "definition": {"max-length": 99}})
        self.api.put(path("queues", name, name), {"durable": True})
        self.api.as_user((name, name)).post("session")
        self.api.get("queues")
        assert self.broker.http("/metrics/per-object").status == 200
        for route in path("policies", "/", name), path("users", name), path("vhosts", name):
            self.api.delete(route)
