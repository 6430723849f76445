# shellcheck shell=bash
# Decides whether a program other than git may discard changes. DIRECTORY is empty if it is unknown.

require guard/prefilter/overwrite

# Usage: may_program_discard DIRECTORY PROGRAM ARGUMENT...
may_program_discard() {
  local directory=$1 program=$2
  case $program in
    rm) may_rm_discard "$directory" "${@:3}" ;;
    cp | mv) may_transfer_discard "$directory" "${@:3}" ;;
    perl | sed | tee) contains_destructive_program "${*:2}" && may_edit_discard "$directory" "${@:3}" ;;
    cat | docker | echo | gh | grep | ls | rg) return 1 ;; # these run no operand on this host
    *) may_run_destructive_program "${@:2}" ;;
  esac
}

# Usage: may_run_destructive_program WORD...
may_run_destructive_program() {
  if contains_destructive_program "$*"; then return 0; fi
  while (($#)); do
    case ${1##*/} in
      sh | bash | zsh | dash | ksh) [[ ${2-} == *.sh ]] || return 0 ;;
      git | eval | trap | *=git | [!-]*=*"$tokenize_delimiter"* | --split*) return 0 ;;
      # The program or its options may come from another part of the command.
      xargs | parallel | *\$*) if contains_destructive_program "$call_command"; then return 0; fi ;;
    esac
    shift
  done
  return 1
}

# Usage: may_edit_discard DIRECTORY ARGUMENT...
# For a program that changes only the files that its operands name.
may_edit_discard() {
  local directory=$1 word
  for word in "${@:2}"; do
    if [[ $word == -t* || $word == -*=* ]] || may_overwrite_changes "$directory" "$word"; then return 0; fi
  done
  return 1
}

# Usage: may_transfer_discard DIRECTORY ARGUMENT...
# cp and mv overwrite their destination or, if that is a directory, the entries that are named like their sources.
may_transfer_discard() {
  local directory=$1 destination=${!#} path word
  shift
  while [[ ${1-} == -* && $1 != -*[!Rafnprv]* ]]; do shift; done
  if [[ $# -lt 2 || " $*" == *' -'* || $* == *[\$*?[\{\<\>]* || $* == *// || $destination == \~* ]]; then
    may_edit_discard "$directory" "$@"
    return
  fi
  restore_quoted path "$destination"
  if [[ $path != /* ]]; then path=$directory/$path; fi
  if [[ ! -d $path ]]; then
    may_overwrite_changes "$directory" "$destination"
    return
  fi
  for word in "${@:1:$#-1}"; do
    word=${word%/}
    if [[ ${word##*/} == *[~"$tokenize_delimiter"]* || $word == *.. ]]; then return 0; fi
    if may_overwrite_changes "$directory" "$destination/${word##*/}"; then return 0; fi
  done
  return 1
}

# Usage: may_rm_discard DIRECTORY OPERAND...
may_rm_discard() {
  local directory=$1 path
  if [[ " $tokenize_text" == *[!a-z]'mv '*'rm '* ]]; then return 0; fi # an operand may not exist yet
  for path in "${@:2}"; do
    [[ $path != *[\$*?[\{~"$tokenize_delimiter"]* && ($directory || $path == [/-]*) ]] || return 0
    if [[ $path != /* ]]; then path=$directory/$path; fi
    [[ -e $path || -L $path ]] || continue
    if [[ ${path##*/} == node_modules ]]; then continue; fi
    require guard/prefilter/uncommitted
    if [[ -d $path ]] || is_in_checkout "$path"; then return 0; fi
  done
  return 1
}

wtsync_end_of_file=1
