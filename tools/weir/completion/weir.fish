# Completion for weir, which is itself asked what may come next.

function __weir_complete
    set -l before (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l program (string replace --regex '^~/' "$HOME/" -- $before[1])
    set -l flag ''

    if string match --quiet -- '--*=*' "$typed"
        set -l parts (string split --max 1 = -- $typed)
        set -a before $parts[1]
        set flag $parts[1]=
        set typed $parts[2]
    end

    set -l answer ($program --complete $before[2..] "$typed" 2>/dev/null)
    set -l found
    # A command that fish knows nothing of completes to files.
    switch "$answer[1]"
        case files
            set found (complete --do-complete "__weir_no_command $typed")
        case folders
            set found (__fish_complete_directories "$typed")
        case pipelines
            set found (complete --do-complete "__weir_no_command $typed" | string match --entire --regex '(?:/|\.ya?ml)(?:\t|$)')
        case words
            set found $answer[2..]
    end
    string join \n -- $flag$found
end

complete --command weir --no-files --arguments '(__weir_complete)'
