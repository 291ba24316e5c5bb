#compdef heaptape

# Sets its caller's `subcommands`, and `specs` for the command $1.
_heaptape_tables() {
    : %TABLES%
}

# _heaptape_value [OPTION OF COMPADD...] KIND [WORD...]
_heaptape_value() {
    local -a passed
    zparseopts -D -a passed J+: V+: X+: x+: M+: F+: o+: 1 2 n
    case $1 in
    word) compadd $passed -- ${@:2} ;;
    words) _values -s , value ${@:2} ;;
    file) _files ;;
    folder) _files -/ ;;
    pid) compset -P '*,'; _pids ;;
    pid-or-file) _alternative 'processes:process:_pids' 'files:tape:_files' ;;
    *) _message value ;;
    esac
}

_heaptape() {
    local -a subcommands specs
    _heaptape_tables $words[2]
    if ((CURRENT == 2)) && [[ $PREFIX == -* ]]; then
        compadd -- --help --version
    elif ((CURRENT == 2)) || [[ $CURRENT == 3 && $words[2] == help ]]; then
        _describe command subcommands
    elif (($#specs)); then
        shift words
        ((CURRENT--))
        _arguments -S : $specs
    fi
}

_heaptape "$@"
