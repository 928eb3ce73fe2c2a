# shellcheck shell=bash
# Shared by samples/demo, tests/run, scripts/lint and .ci/run, which run from the checkout's root.

export DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=false
export MSBUILDDISABLENODEREUSE=1

has_sdk() {
    [[ $'\n'$(dotnet --list-sdks 2>/dev/null) == *$'\n'10.* ]]
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output" >&2
        return 1
    }
}

# [only=TARGET] build FOLDER [CMAKE_OPTION...]
build() {
    quietly cmake -S . -B "$@" && quietly cmake --build "$1" --parallel "$(nproc)" --target "${only:-all}"
}

# Results are counted in a file of "NUMBER OUTCOME" lines, which scripts pass on to those they run.
start_tally() {
    [[ -z ${TALLY:-} ]] || return 0
    TALLY=$(mktemp)
    export TALLY
    trap end_tally EXIT
}

# Prints the totals as pytest would, and fails if anything did.
end_tally() {
    local status=$?
    ((status == 0)) || echo "1 failed" >>"$TALLY"
    awk -v seconds="$SECONDS" '
        { count[$2 ~ /^error/ ? "failed" : $2] += $1 }
        END {
            split("failed passed skipped xfailed", outcomes)
            for (i = 1; i in outcomes; i++)
                if (count[outcomes[i]])
                    line = line (line ? ", " : "") count[outcomes[i]] " " outcomes[i]
            print "===== " line " in " seconds "s ====="
            exit count["failed"] > 0
        }' "$TALLY" || status=1
    rm -f "$TALLY"
    exit "$status"
}

# check TITLE COMMAND...: counts as one result.
check() {
    local start=$SECONDS outcome=passed
    echo "--- $1"
    "${@:2}" || outcome=failed
    echo "1 $outcome" >>"$TALLY"
    echo "    $outcome ($((SECONDS - start)) s)"
}

last_check_passed() {
    [[ $(tail -n 1 "$TALLY") == "1 passed" ]]
}

skip() {
    echo "--- $1: skipped, $2"
    echo "1 skipped" >>"$TALLY"
}
