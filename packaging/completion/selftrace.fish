set -g __selftrace_commands

# Whether the words so far choose that command, and no program to run has begun.
function __selftrace_is
    set -l chosen selftrace
    for word in (commandline -opc)[2..]
        test "$word" = --; and return 1
        contains -- "$chosen $word" $__selftrace_commands; and set chosen "$chosen $word"
    end
    test "$chosen" = "$argv[1]"
end

complete -c selftrace -s h -l help -d 'Show the help'
# The build puts the table of commands and flags here.
