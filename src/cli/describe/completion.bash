# shellcheck shell=bash
# Completion of heaptape for bash. It does not need the package bash-completion.

# Sets its caller's `commands`, and `operands` and `options` for the command $1. An option maps to
# the kind of its value, after "=" if that is optional, and then to the words that it may be.
_heaptape_tables() {
    : %TABLES%
}

_heaptape_add() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@")
}

# _heaptape_value TYPED KIND [WORDS]
_heaptape_value() {
    local pids
    case $2 in
    word) _heaptape_add -W "$3" -- "$1" ;;
    words) _heaptape_add -P "${1%"${1##*,}"}" -W "$3" -- "${1##*,}" ;;
    file) compopt -o default 2>/dev/null ;;
    folder) compopt -o dirnames 2>/dev/null ;;
    command) compopt -o filenames 2>/dev/null; _heaptape_add -c -- "$1" ;;
    pid)
        pids=$(compgen -G '/proc/[0-9]*')
        _heaptape_value "$1" words "${pids//\/proc\//}"
        ;;
    pid-or-file) [[ $1 != [0-9]* ]] || _heaptape_value "$1" pid; _heaptape_value "$1" file ;;
    esac
    return 0
}

_heaptape() {
    local commands=() operands='' word value='' ended='' index kind words
    local typed=${2-${COMP_WORDS[COMP_CWORD]}}
    local -A options=()
    COMPREPLY=()
    _heaptape_tables "${COMP_WORDS[1]}"
    if ((COMP_CWORD == 1)); then
        _heaptape_value "$typed" word "${commands[*]} help --help --version"
        return
    elif [[ ${COMP_WORDS[1]} == help ]]; then
        ((COMP_CWORD > 2)) || _heaptape_value "$typed" word "${commands[*]}"
        return
    fi

    # bash makes "=" and ":" words of their own. `value` says what the last option is waiting for.
    for ((index = 2; index < COMP_CWORD; index++)); do
        word=${COMP_WORDS[index]}
        if [[ $word == = ]]; then
            value=${options[${COMP_WORDS[index - 1]}]-other}
            value=${value#=}
        elif [[ $word == : ]]; then
            value=other
        elif [[ $value && $value != none && $value != =* ]]; then
            value=
        elif [[ ! $ended && $word == -* ]]; then
            value=${options[$word]-}
            [[ $word != -- ]] || ended=yes
        elif [[ $operands == command ]]; then
            if declare -F _command_offset >/dev/null; then
                _command_offset "$index"
            else
                _heaptape_value "$typed" file
            fi
            return
        else
            value=
        fi
    done
    if [[ ${COMP_WORDS[COMP_CWORD]} == = ]]; then
        value=${value#=} typed=
    fi

    if [[ $value && $value != none && $value != =* ]]; then
        read -r kind words <<<"$value"
        _heaptape_value "$typed" "$kind" "$words"
    elif [[ ! $ended && $typed == -* ]]; then
        _heaptape_value "$typed" word "${!options[*]}"
    else
        _heaptape_value "$typed" "$operands"
    fi
}

complete -F _heaptape heaptape
