// Does the producer's tasks until Ctrl-C. Start several, and they share the work.

import amqp from 'amqplib';

const url = process.env.AMQP_URL ?? 'amqp://guest:guest@localhost:5672/';
const queue = process.env.AMQP_QUEUE ?? 'tasks';

/**
 * Stands in for real work.
 * @param {string} task
 */
async function perform(task) {
  console.log(`done ${task}`);
}

/**
 * Ends the process. The broker gives its unacknowledged tasks to another worker.
 * @param {string} reason
 * @returns {never}
 */
function abort(reason) {
  console.error(`error: ${reason}`);
  process.exit(1);
}

const connection = await amqp.connect(url);
connection.on('error', (error) => abort(error.message));
// A broker that shuts down causes no 'error' event.
connection.on('close', (error) => error && abort(error.message));
const channel = await connection.createChannel();
channel.on('error', (error) => abort(error.message));
await channel.assertQueue(queue, { durable: true });
// This is also how many tasks run at once.
await channel.prefetch(10);

const stopRequested = new Promise((resolve) => {
  process.once('SIGINT', resolve).once('SIGTERM', resolve);
});

/** @type {Set<Promise<void>>} */
const running = new Set();
const { consumerTag } = await channel.consume(queue, (message) => {
  if (message === null) abort(`the queue ${queue} is gone`);
  const work = perform(message.content.toString())
    .then(() => channel.ack(message), (error) => abort(String(error)))
    .finally(() => running.delete(work));
  running.add(work);
});

await stopRequested;
await channel.cancel(consumerTag);
await Promise.all(running);
// The channel first, or the connection's close could overtake the last acknowledgements.
await channel.close();
await connection.close();
