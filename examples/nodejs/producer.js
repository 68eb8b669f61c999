// Sends each command-line argument to the workers as a task.

import amqp from 'amqplib';

const url = process.env.AMQP_URL ?? 'amqp://guest:guest@localhost:5672/';
const queue = process.env.AMQP_QUEUE ?? 'tasks';

/**
 * Resolves once the task is on disk.
 * @param {import('amqplib').ConfirmChannel} channel
 * @param {string} task
 * @returns {Promise<void>}
 */
function send(channel, task) {
  return new Promise((resolve, reject) => {
    channel.sendToQueue(queue, Buffer.from(task), { persistent: true, mandatory: true },
      (error) => error ? reject(error) : resolve());
  });
}

/** @param {Error} error */
function fail(error) {
  console.error(`error: ${error.message}`);
  process.exit(1);
}

const connection = await amqp.connect(url);
connection.on('error', fail);
const channel = await connection.createConfirmChannel();
channel.on('error', fail);
// A task that reaches no queue comes back, and is then confirmed all the same.
channel.on('return', () => fail(new Error(`the queue ${queue} is gone`)));
await channel.assertQueue(queue, { durable: true });

for (const task of process.argv.slice(2)) {
  await send(channel, task).catch(fail);
  console.log(`sent ${task}`);
}
await connection.close();
