#include "cli/collect/store.h"

#include "config/table.h"

static void point_settings(const struct store *store, struct settings *settings)
{
    const struct destination *destination = &store->destination;
    settings_free_text(settings->output);
    settings->output = strdup(destination->is_folder ? destination->path : store->workspace.chunks);
    if (!destination->is_folder)
        settings->chunk_size = settings->chunk_duration_ns = settings->max_disk = 0;
}

int store_open(struct store *store, const struct store_request *request, struct settings *settings,
               enum exit_code failure)
{
    struct error error;
    const struct destination *destination = &store->destination;
    *store = (struct store){.request = request, .outcome = RESULTS_NONE};
    if (!destination_init(&store->destination, request->output, &error))
        return command_fail(failure, "%s", error.message);
    if (request->folder_only_flag && !destination->is_folder)
        return command_fail(EXIT_CODE_USAGE, "collect: %s needs a folder of chunks: add -o FOLDER/",
                            request->folder_only_flag);
    if (request->also && (destination->is_folder || destination->is_device))
        return command_fail(EXIT_CODE_USAGE, "collect: --format %s needs -o to name a file",
                            request->also->name);
    if (!workspace_init(&store->workspace, destination->folder, &error))
        return command_fail(failure, "%s", error.message);
    point_settings(store, settings);
    return 0;
}

void store_drop_triggers(struct settings *settings, const char *reason)
{
    if (settings->triggers.count > 0)
        command_say("the triggers are left out: %s", reason);
    VEC_FOREACH (trigger, &settings->triggers)
        trigger_release(trigger);
    settings->triggers.count = 0;
}

void store_finish(struct store *store)
{
    const char *chunks = store->workspace.chunks;
    if (store->destination.is_folder)
        store->outcome = results_count(&store->destination);
    else
        store->outcome = results_write(chunks, &store->destination, store->request->also,
                                       store->request->one_file, store->root);
    if (store->outcome == RESULTS_FAILED)
        command_say(
            "the chunks are kept in %s; `selftrace report` and `selftrace convert` read them",
            chunks);
}

void store_release(struct store *store)
{
    workspace_release(&store->workspace, store->outcome == RESULTS_FAILED);
    destination_release(&store->destination);
}
