# shellcheck shell=bash
# Completion for weir, which is itself asked what may come next.

_weir() {
  local program=${1/#\~\//$HOME/} typed=$2 line=${COMP_LINE:0:COMP_POINT}
  local words=() answer=() word

  # bash also splits at = and :, so those pieces are joined again.
  for word in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
    if [[ $line == [[:space:]]* ]] || ((${#words[@]} == 0)); then words+=(""); fi
    words[-1]+=$word
    line=${line#*"$word"}
  done
  if [[ $line != [[:space:]]* || ${COMP_WORDS[COMP_CWORD]} == [=:] ]]; then
    # Of such words, only --flag=VALUE has anything to complete.
    [[ ${words[-1]} == --* ]] || return 0
    words[-1]=${words[-1]%=}
  fi

  mapfile -t answer < <("$program" --complete "${words[@]:1}" "$typed" 2>/dev/null)
  case ${answer[0]-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    pipelines)
      compopt -o filenames -o plusdirs
      mapfile -t COMPREPLY < <(compgen -f -X '!*.yaml' -- "$typed"; compgen -f -X '!*.yml' -- "$typed")
      ;;
    words)
      answer=("${answer[@]:1}")
      COMPREPLY=("${answer[@]%%$'\t'*}")
      ;;
  esac
}

complete -F _weir weir
