#pragma once

/* The name of what a thread waits in, by struct task_wait's `call`. It lasts for ever. */
const char *call_name(long number);
