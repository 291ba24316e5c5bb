# Completion of heaptape for fish.

# Whether the command is one of these. "" stands for none yet.
function __heaptape_in
    set -l words (commandline -opc)
    contains -- "$words[2]" $argv
end

# __heaptape_value KIND [WORD...]
function __heaptape_value
    set -l typed (commandline -ct | string replace -r -- '^--[a-z-]+=' '')
    set -l before (string match -r -- '.*,' "$typed")
    switch $argv[1]
        case word
            printf '%s\n' $argv[2..-1]
        case words
            printf '%s\n' "$before"$argv[2..-1]
        case file
            __fish_complete_path "$typed"
        case folder
            __fish_complete_directories "$typed"
        case pid
            printf '%s\n' "$before"(__fish_complete_pids)
        case pid-or-file
            __fish_complete_pids
            __fish_complete_path "$typed"
        case command
            set -l words (commandline -opc)
            if set -l dashes (contains -i -- -- $words)
                set -e words[1..$dashes]
                complete -C (string join -- ' ' (string escape -- $words) "$typed")
            else if not string match -q -- '-*' "$typed"
                complete -C "$typed"
            end
    end
end

complete -c heaptape -f
complete -c heaptape -n '__heaptape_in ""' -l help -d 'List the commands'
complete -c heaptape -n '__heaptape_in ""' -l version -d 'Show the version'
# %TABLES%
