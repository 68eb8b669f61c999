// scripts/lint runs ESLint from the top of the repository.

import js from '@eslint/js';

const markupSinks = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe', 'srcdoc',
  'createContextualFragment', 'parseFromString'];

export default [
  js.configs.recommended,
  {
    linterOptions: { noInlineConfig: true },
    rules: {
      // The type check knows the browser's globals, and finds the undefined ones.
      'no-undef': 'off',
      'no-restricted-properties': ['error',
        ...markupSinks.map((property) => ({ property, message: 'Build nodes with h().' })),
        { object: 'document', property: 'write' }],
      'no-eval': 'error',
      'no-new-func': 'error',
      'no-console': 'error',
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'eqeqeq': 'error',
      'max-len': ['error', 100],
      'quotes': ['error', 'single'],
      'semi': 'error',
    },
  },
  { files: ['examples/**'], rules: { 'no-console': 'off' } },
];
