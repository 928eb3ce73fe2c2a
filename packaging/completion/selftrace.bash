# shellcheck shell=bash

# _selftrace_offer COMMAND PREVIOUS_WORD sets flags, offers and files, or fails for no command.
# The build puts the table of commands and flags here.

_selftrace() {
    local command=selftrace word flags offers files
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    # bash makes three words of --flag=value.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $current != = ]] || current=
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $word == -- ]]; then
            mapfile -t COMPREPLY < <(
                [[ $previous != -- ]] || compgen -c -- "$current"
                compgen -f -- "$current"
            )
            return
        fi
        _selftrace_offer "$command $word" && command+=" $word"
    done
    _selftrace_offer "$command" "$previous"
    [[ $current != -* ]] || offers=$flags
    mapfile -t COMPREPLY < <(
        compgen -W "$offers" -- "$current"
        [[ -z $files ]] || compgen -f -- "$current"
    )
}

complete -o filenames -F _selftrace selftrace
