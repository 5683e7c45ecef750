#include "collect/groups.h"

#include "binary/demangle.h"
#include "collect/nvtx.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum { MAX_HELD_BYTES = 16 << 20 };

struct group_entry {
    struct group group;
    struct record_group key; /* with an id of 0 */
    UT_hash_handle hh;
};

static bool is_selected(struct group_table *table, const char *symbol)
{
    const char *text = table->settings->kernel_regex;
    if (!text)
        return true;
    /* `run` has checked the expression. */
    if (table->last_kernel_id == 0 && regcomp(&table->kernel_pattern, text, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    struct arena *arena = arena_open();
    bool matches = regexec(&table->kernel_pattern, symbol, 0, NULL, 0) == 0 ||
                   regexec(&table->kernel_pattern, demangle_kernel(arena, symbol), 0, NULL, 0) == 0;
    arena_close(arena);
    return matches;
}

void groups_add_kernel(struct group_table *table, struct record_writer *writer, struct listed_kernel *kernel,
                       struct record_kernel record)
{
    kernel->selected = is_selected(table, record.symbol);
    kernel->id = record.id = ++table->last_kernel_id;
    record_write_kernel(writer, &record);
}

static void close_entry(struct group_table *table, struct group_entry *entry)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it takes the first entry to have one before it */
    HASH_DEL(table->entries, entry);
    table->held_bytes -= sizeof *entry + entry->group.state_bytes;
    if (table->close_state && entry->group.state)
        table->close_state(entry->group.state);
    free(entry);
}

static void make_room(struct group_table *table, const struct group_entry *kept)
{
    for (struct group_entry *entry = table->entries, *next; entry && table->held_bytes > MAX_HELD_BYTES;
         entry = next) {
        next = entry->hh.next;
        if (entry != kept && !entry->group.pins)
            close_entry(table, entry);
    }
}

static struct group_entry *open_entry(struct group_table *table, struct record_writer *writer,
                                      struct record_group key)
{
    struct group_entry *entry = calloc(1, sizeof *entry);
    if (!entry)
        return NULL;
    entry->key = entry->group.record = key;
    entry->group.record.id = ++table->last_group_id;
    table->held_bytes += sizeof *entry;
    record_write_group(writer, &entry->group.record);
    return entry;
}

struct group *groups_find(struct group_table *table, struct record_writer *writer, struct record_group key)
{
    struct group_entry *entry;
    key.id = 0;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the key has no padding */
    HASH_FIND(hh, table->entries, &key, sizeof key, entry);
    if (entry && !entry->hh.next)
        return &entry->group;
    if (entry)
        HASH_DEL(table->entries, entry);
    else if (!(entry = open_entry(table, writer, key)))
        return NULL;
    HASH_ADD(hh, table->entries, key, sizeof key, entry);
    make_room(table, entry);
    return &entry->group;
}

void groups_resize(struct group_table *table, struct group *group, size_t state_bytes)
{
    table->held_bytes += state_bytes - group->state_bytes;
    group->state_bytes = state_bytes;
}

bool groups_are_watched(const struct group_table *table)
{
    bool running =
        table->profiler == PROFILER_AS_SET ? !table->settings->paused : table->profiler == PROFILER_STARTED;
    return running && (!table->settings->range || nvtx_is_in_range());
}

bool groups_admit(struct group_table *table, struct listed_kernel *kernel, struct group *group)
{
    const struct settings *settings = table->settings;
    if (!kernel->selected || !groups_are_watched(table) || group->offered_launches++ < settings->skip)
        return false;
    if (settings->launches && group->profiled_launches >= settings->launches)
        return false;
    if (group->profiled_launches == 0) {
        if (settings->shapes && kernel->profiled_shapes >= settings->shapes)
            return false;
        kernel->profiled_shapes++;
    }
    group->profiled_launches++;
    return true;
}

void groups_close_all(struct group_table *table)
{
    for (struct group_entry *entry = table->entries, *next; entry; entry = next) {
        next = entry->hh.next;
        close_entry(table, entry);
    }
}
