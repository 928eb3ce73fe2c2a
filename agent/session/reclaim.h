/* Frees what signal handlers and RCU readers may still be reading. For the collector only. */
#pragma once

/* Call after unpublishing `object`. `release` runs on the collector, after a grace period. */
void reclaim_later(void *object, void (*release)(void *object));
/* Releases what no reader can see any more. It never waits for a host's thread. */
void reclaim_run(void);
