# shellcheck shell=bash
# Completion of `leveret` in bash. It reads the program's own help, and so cannot fall behind.

# The flags in a help text, each followed by its value's placeholder if it takes one.
_leveret_flags() {
  sed -nE 's/^ +(-., *)?(--[a-z-]+)( ([A-Z]+)\b)?.*/\2 \4/p' <<<"$1"
}

# The commands or subcommands in a help text.
_leveret_commands() {
  sed -nE '/^(Commands|Subcommands)/,/^$/ s/^  ([a-z][a-z-]*)( .*)?$/\1/p' <<<"$1"
}

_leveret() {
  local program=$1 current=$2 word help flags placeholder='' has_operand='' commands=()
  help=$("$program" --help 2>/dev/null)
  # Those of `get` include all the flags that may stand before a command.
  flags=$(_leveret_flags "$("$program" get --help 2>/dev/null)")

  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ -n $placeholder ]]; then
      # bash makes three words of --flag=value.
      [[ $word == = ]] || placeholder=
    elif [[ $word == -* ]]; then
      placeholder=$(awk -v flag="$word" '$1 == flag { print $2 }' <<<"$flags")
    elif [[ -z $has_operand ]] && _leveret_commands "$help" | grep -qxF -- "$word"; then
      commands+=("$word")
      help=$("$program" "${commands[@]}" --help 2>/dev/null)
      flags=$(_leveret_flags "$help")
    elif ((${#commands[@]})); then
      has_operand=yes
    fi
  done

  COMPREPLY=()
  if [[ $placeholder == DIR || $placeholder == FILE ]]; then
    compopt -o default 2>/dev/null
  elif [[ -n $placeholder ]]; then
    return
  elif [[ $current == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$(_leveret_flags "$help" | cut -d' ' -f1)" -- "$current")
  elif [[ -z $has_operand && -n $(_leveret_commands "$help") ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$(_leveret_commands "$help")" -- "$current")
  elif grep -q '^Usage:.*FILE' <<<"$help"; then
    compopt -o default 2>/dev/null
  fi
}

complete -F _leveret leveret
