import { ApiError, logIn } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { form, submit, textField } from '../ui/form.js';
import { brand, notice } from '../ui/parts.js';

/** @type {Record<string, string | undefined>} */
const refusals = {
  not_authorized: 'The name or password is wrong.',
  not_authorised: 'This user has no tag that allows the console, such as “management”.',
};

/** @param {string} [reason] Why the last session is over. */
export function loginPage(reason) {
  const fields = [
    textField('User name', 'name', { required: true, autocomplete: 'username' }),
    textField('Password', 'password', { type: 'password', autocomplete: 'current-password' }),
  ];
  return h('main', { class: 'login' }, brand(), h('div', { class: 'card' },
    h('h1', {}, 'Log in'),
    reason && notice('warn', reason),
    form(fields, submit('Log in'), (values) => (
      logIn(values.text('name'), values.text('password')).catch((error) => {
        // The broker has a fuller reason for guest from another machine.
        const refusal = error instanceof ApiError && !error.message.includes('guest')
          && refusals[error.code ?? ''];
        throw refusal ? new Error(refusal) : error;
      })))));
}
