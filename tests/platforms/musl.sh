# shellcheck shell=bash disable=SC2154
# Debian's musl, with the machine's own libraries loaded into it through glibc_on_musl.c.

musl_libraries=/usr/lib/x86_64-linux-musl
glibc_libraries=/usr/lib/x86_64-linux-gnu
quick_hosts='plain|cancelled_threads|children|exec_self|main_thread_exit|reset_signals'
quick_programs="test_unwind_return_search|inside_libc|native_memory|native_keeper|host_(static_state|$quick_hosts)"
# These are C++, or call what only glibc has, such as getcontext, backtrace or __libc_malloc.
left_out='loader_locks|cpp_.*|coroutines|wandering_handler|older_calls|own_sigurg|native_shapes'
# And these count on dlclose to unload, and on a cache of threads' stacks.
left_out+='|replaced_library|tight_limits'
left_out+='|(own|lockless|dying_in|watched)_malloc|_handler.so|bench_|output_disk|unwind_(code_map|unloading|hostile_stacks|every_instruction)'

# Headers and libraries of those packages alone, so that none of glibc's headers can be found.
make_sysroot() {
    rm -rf "$sysroot" && mkdir -p "$sysroot/runtime" || return
    dpkg-query -L "${libraries[@]}" linux-libc-dev | grep -E '^/usr/(include|lib)/.*\.(h|a|so|pc)$' |
        xargs cp --parents --dereference --preserve=timestamps -t "$sysroot" || return
    sed -i /^Requires.private:/d "$sysroot$glibc_libraries"/pkgconfig/*.pc || return
    # Under the name of glibc's loader, which the libraries ask for and musl must not load.
    musl-gcc -O2 -shared -fPIC -D_GNU_SOURCE -o "$sysroot/runtime/ld-linux-x86-64.so.2" \
        tests/platforms/glibc_on_musl.c || return
    musl-gcc -O2 -c -fPIC -D_GNU_SOURCE -o "$sysroot/glibc.o" tests/platforms/glibc_on_musl.c &&
        ar r "$sysroot$glibc_libraries/libiberty.a" "$sysroot/glibc.o" || return
    ldd "$sysroot$glibc_libraries"/*.so "$glibc_libraries/libstdc++.so.6" 2>/dev/null |
        awk '$2 == "=>" && $1 !~ /^lib[cm]\.so/ { print $3 }' | sort -u |
        xargs cp --dereference -t "$sysroot/runtime" || return
    local library name
    for library in "$sysroot$glibc_libraries"/*.so; do
        name=$(objdump -p "$library" 2>/dev/null | awk '$1 == "SONAME" { print $2 }')
        [[ -z $name ]] || cp "$library" "$sysroot/runtime/$name" || return
    done
    cp "$musl_libraries/libc.so" "$sysroot/runtime"
}

# In mounts of its own, where musl finds those libraries, and the shell, as on Alpine, is not glibc's.
as_on_musl() {
    # shellcheck disable=SC2016
    unshare --mount bash -ec '
        mount --bind "$1" "$2"
        mount --bind "$(command -v busybox)" "$(realpath /bin/sh)"
        LD_PRELOAD= exec "${@:3}"' - "$sysroot/runtime" "$musl_libraries" "$@"
}

can_mount() {
    unshare --mount true 2>/dev/null || {
        skip "musl: the tests" "they need root, for mounts of their own"
        return 1
    }
}

run_quick() {
    can_mount || return 0
    check "musl: the walker's unit tests" as_on_musl bash -c "$(unit_tests "$quick_programs")"
    check "musl: stacks and some hosts" as_on_musl bash -c "$(integration_tests \
        tests/integration/{stacks/test_libc_stacks,safety/test_other_libc,safety/test_hosts}.py \
        tests/integration/agent/test_native_memory.py \
        -k "either_libc or libc_stacks or other_libc or (native_host and (${quick_hosts//|/ or }))")"
}

run_all() {
    can_mount || return 0
    (($# > 0)) || check "musl: unit tests" as_on_musl bash -c "$(unit_tests .)"
    # Those that inherit signals start glibc's `env`, into which nothing of musl's can be preloaded.
    (($# > 0)) || set -- -k 'not (inherits and signals) and not (every_way or its_route or deeply)' \
        tests/integration/stacks/test_{libc,managed,event}_stacks.py \
        tests/integration/safety/test_{other_libc,hosts,endings}.py \
        tests/integration/agent/test_{thread_time,native_memory}.py
    ! has_sdk || check "musl: the .NET programs" publish_scenarios linux-musl-x64
    check "musl: integration tests" as_on_musl bash -c "$(integration_tests "$@")"
}
