// Calls selftrace.h as its arguments say, and prints one line for each call: its result, and any
// text.
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"
#include "include/selftrace.h"

#define CALL(name)                                                                                 \
    ((__typeof__(&selftrace_##name))dlvsym(library, "selftrace_" #name, "SELFTRACE_1"))
#ifndef __GLIBC__
#define dlvsym(library, name, version) dlsym(library, name)
#endif

static void *library;
static int last_session;
static char text[4096];

static int start(const char *settings)
{
    struct selftrace_start_options options = SELFTRACE_OPTIONS(
        start, .settings = settings, .output = "traces", .error = text, .error_size = sizeof text);
    return last_session = CALL(start)(&options);
}

// As a program built with an older header, or a newer one, would call it.
static int start_sized(const char *kind)
{
    struct {
        struct selftrace_start_options known;
        long added;
    } options = {SELFTRACE_OPTIONS(start, .settings = "", .output = "unwanted"),
                 strcmp(kind, "newer-set") == 0};
    options.known.size = sizeof options;
    if (strcmp(kind, "older") == 0)
        options.known.size = offsetof(struct selftrace_start_options, output);
    else if (strcmp(kind, "unset") == 0)
        options.known.size = 0;
    else
        options.known.output = "traces";
    return last_session = CALL(start)(&options.known);
}

static int snapshot(size_t room)
{
    struct selftrace_snapshot_options options =
        SELFTRACE_OPTIONS(snapshot, .name = "by/test", .path = text, .path_size = room);
    return CALL(snapshot)(&options);
}

static int label(char *pair)
{
    char *value = strchr(pair, '=');
    if (value)
        *value++ = 0;
    return CALL(label)(*pair ? pair : NULL, value);
}

static int label_many(int count)
{
    int result = 0;
    for (int i = 0; i < count && result == 0; i++) {
        char value[16];
        snprintf(value, sizeof value, "%d", i);
        result = CALL(label)("request", value);
    }
    return result;
}

__attribute__((noinline)) static void *labelled_worker(void *tenant)
{
    CALL(label)("tenant", tenant);
    burn(0.2);
    return NULL;
}

static void *brief_worker(void *tenant)
{
    CALL(label)("tenant", tenant);
    return NULL;
}

static int run_threads(void *(*work)(void *), char *tenant, int count)
{
    pthread_t thread;
    for (int i = 0; i < count; i++)
        if (pthread_create(&thread, NULL, work, tenant) != 0 || pthread_join(thread, NULL) != 0)
            return -1;
    return 0;
}

static int count_timers(void)
{
    int count = 0;
    FILE *timers = fopen("/proc/self/timers", "re");
    for (char line[256]; timers && fgets(line, sizeof line, timers);)
        count += strncmp(line, "ID:", 3) == 0;
    if (timers)
        fclose(timers);
    return count;
}

static int in_child(void)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        struct sigaction action;
        sigaction(SIGURG, NULL, &action);
        bool untouched =
            action.sa_handler == SIG_DFL && CALL(label)("a", "b") == 0 && CALL(mark)("child") == 0;
        exit(untouched ? -start("") : 0);
    }
    waitpid(child, &status, 0);
    return -WEXITSTATUS(status);
}

static void ignore(int number)
{
    (void)number;
}

static int prepare(const char *what)
{
    struct stat tasks;
    if (strcmp(what, "threads") == 0)
        return stat("/proc/self/task", &tasks) == 0 ? (int)tasks.st_nlink - 2 : -1;
    if (strcmp(what, "timers") == 0)
        return count_timers();
    if (strcmp(what, "handle") == 0)
        return sigaction(SIGURG, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_ONSTACK},
                         NULL);
    return strcmp(what, "fork") == 0 ? in_child() : -1000;
}

static int obey(char *command)
{
    char *argument = strchr(command, ':');
    if (!argument)
        return prepare(command);
    *argument++ = 0;
    int number = (int)strtol(argument, NULL, 10);
    if (strcmp(command, "open") == 0)
        return (library = dlopen(argument, RTLD_NOW)) ? 0 : -1;
    if (strcmp(command, "start") == 0)
        return strcmp(argument, "NULL") == 0 ? last_session = CALL(start)(NULL) : start(argument);
    if (strcmp(command, "sized") == 0)
        return start_sized(argument);
    if (strcmp(command, "stop") == 0)
        return CALL(stop)(*argument ? number : last_session);
    if (strcmp(command, "snapshot") == 0)
        return snapshot(*argument ? (size_t)number : sizeof text);
    if (strcmp(command, "mark") == 0)
        return CALL(mark)(argument);
    if (strcmp(command, "marks") == 0) {
        while (number > 0 && CALL(mark)("again") == 0)
            number--;
        return number;
    }
    if (strcmp(command, "label") == 0)
        return label(argument);
    if (strcmp(command, "labels") == 0)
        return label_many(number);
    if (strcmp(command, "worker") == 0)
        return run_threads(labelled_worker, argument, 1);
    if (strcmp(command, "brief") == 0)
        return run_threads(brief_worker, argument, number);
    if (strcmp(command, "nap") == 0)
        return usleep((useconds_t)number * 1000);
    burn(number / 1000.0);
    return 0;
}

static int obey_all(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        text[0] = 0;
        int result = obey(argv[i]);
        printf("%d %s\n", result, text);
        fflush(stdout);
    }
    return 0;
}
