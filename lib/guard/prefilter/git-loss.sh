# shellcheck shell=bash
# Decides whether a git command may discard changes. For checkout, switch, restore and reset, it asks git.

require base/git

# Above this count, the validator is faster than bash 3.2.
git_loss_max_files=500

# Usage: may_git_discard DIRECTORY ARGUMENT...
may_git_discard() {
  local directory=$1
  shift
  if [[ ${1-} == -C && ${2-} == /* && $2 != *[\$*?[\{]* ]]; then
    restore_quoted directory "$2"
    shift 2
  fi
  case "$* " in
    *\$* | [\<\>\{-]*) return 0 ;;
    'rm --cached '* | 'rm -r --cached '*) [[ $* == *' -f'* || $* == *--force* ]] ;;
    'checkout -b '* | 'switch -c '*) (($# > 3)) && may_checkout_discard "$directory" "${@:4}" ;;
    'checkout '* | 'switch '* | 'restore '[!-]*) may_checkout_discard "$directory" "${@:2}" ;;
    'reset ' | 'reset HEAD '* | 'restore --staged '*) may_unstaging_discard "$directory" "$@" ;;
    'mv '*) [[ " $*" == *' -'*f* ]] ;;
    'commit '* | 'log '* | 'grep '* | 'push '* | 'show '* | 'diff '* | 'add '*) return 1 ;;
    *) contains_destructive_program "git $*" ;;
  esac
}

# Usage: may_checkout_discard DIRECTORY ARGUMENT...
# The first operand may be a commit, and each may be a path.
may_checkout_discard() {
  local directory=$1 word operands=()
  [[ $directory ]] && ! may_stage_files || return 0
  for word in "${@:2}"; do
    case $word in
      -- | -q | --ours | --theirs) ;;
      [~:-]* | *[*?[\{\<\>"$tokenize_delimiter"]*) return 0 ;;
      *) operands+=("$word") ;;
    esac
  done
  ((${#operands[@]})) || return 1
  has_tracked_changes "$directory" "${operands[@]}" || has_conflicting_paths "$directory" "${operands[0]}"
}

# Returns 0 if a `git add` may precede the checkout, which then discards files that are still untracked.
may_stage_files() {
  case $tokenize_text in
    *' stage'* | *' add'*' checkout'* | *' add'*' restore'* | *' add'*' switch'*) return 0 ;;
    *' add'*) [[ $tokenize_text == *done* || ${nesting_commands-} ]] ;;
    *) return 1 ;;
  esac
}

# Usage: has_tracked_changes DIRECTORY PATHSPEC...
# Also returns 0 if git fails, or if an index flag such as assume-unchanged may hide a change.
has_tracked_changes() {
  local directory=$1 output
  output=$(execute_git "$directory" status --porcelain --untracked-files=no -- "${@:2}") && [[ -z $output ]] || return 0
  output=$(execute_git "$directory" ls-files -v -- "${@:2}") || return 0
  [[ $'\n'$output == *$'\n'[!H]* ]]
}

# Returns 0 if an untracked path is in the way of a file of `commit`.
has_conflicting_paths() {
  local directory=$1 commit=$2 root IFS=$'\n' path
  pm_enter_dir "$directory" && find_checkout_root root "$PWD" || return 0
  # shellcheck disable=SC2046 # intentional word splitting
  set -- $(execute_git "$root" diff-index --cached --name-only --diff-filter=D "$commit" --)
  (($# <= git_loss_max_files)) || return 0
  for path; do
    if [[ $path == \"* || -e $root/$path ]]; then return 0; fi
    path=$root/$path
    while [[ ! -e $path && ! -L $path ]]; do path=${path%/*}; done
    if [[ -L $path || ! -d $path ]]; then return 0; fi
  done
  return 1
}

# Usage: may_unstaging_discard DIRECTORY SUBCOMMAND ARGUMENT...
# Unstaging loses only a version that is in neither HEAD nor the file.
may_unstaging_discard() {
  local directory=$1 command="${*:2}" status
  [[ $directory && " ${*:4}" != *' -'[!-]* && " ${*:4}" != *' --'[!\ ]* && $command != *[*?\{]* ]] || return 0
  # Together with another destructive command, the validator snapshots every change.
  [[ $tokenize_text == *"$command"* ]] || return 0
  if may_be_destructive "git ${tokenize_text%%"$command"*} ${tokenize_text#*"$command"}"; then return 0; fi
  status=$(execute_git "$directory" status --porcelain --untracked-files=no) || return 0
  [[ $'\n'$status == *$'\n'[!\ ][!\ ]* ]]
}

wtsync_end_of_file=1
