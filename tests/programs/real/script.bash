#!/usr/bin/env bash
# Much of what a container's entry point does: pipes, jobs, traps, redirections and exec.
trap 'echo "the exit trap ran"' EXIT
trap 'echo "got USR1"' USR1
kill -USR1 $$

sum=0
for ((i = 0; i < 100000; i++)); do ((sum += i % 7)); done
echo "$sum"

yes | head -n 2
echo "pipe statuses ${PIPESTATUS[*]}"
sort -r <(seq 3) | tr '\n' ' '
for i in $(seq 40); do /bin/echo "$i"; done | md5sum

timeout 0.2 sleep 100
echo "timeout gave $?"
sh -c 'kill -TERM $$'
echo "the signal gave $?"
no-such-command 2>/dev/null
echo "the search gave $?"

exec 3>third 4>fourth
echo three >&3
exec 3>&- 4>&-
cat third fourth
ls /proc/self/fd
env --list-signal-handling true
trap -p
(exit 3) &
wait $!
exec sh -c "exit $?"
