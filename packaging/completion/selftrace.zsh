#compdef selftrace

# _selftrace_offer COMMAND PREVIOUS_WORD sets flags, offers and files, or fails for no command.
# The build puts the table of commands and flags here.

local command=selftrace previous=$words[CURRENT-1] word flags offers files matches=$compstate[nmatches]
if (( $words[(i)--] < CURRENT )); then
    (( CURRENT -= $words[(i)--] ))
    shift $words[(i)--] words
    _normal
    return
fi
for word in $words[2,CURRENT-1]; do
    _selftrace_offer "$command $word" && command+=" $word"
done
compset -P 1 '--*=' && previous=${IPREFIX%=}
_selftrace_offer $command $previous
[[ $PREFIX != -* ]] || offers=$flags
compadd -- $=offers
[[ -z $files ]] || _files
(( compstate[nmatches] > matches ))
