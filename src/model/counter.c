#include "model/counter.h"

#include <string.h>

const struct counter_row counter_rows[] = {
#define COUNTER(pass, metric, weight, names) {PASS_##pass, METRIC_##metric, weight, names},
#include "model/counters.def"
#undef COUNTER
};

const size_t counter_row_count = sizeof counter_rows / sizeof *counter_rows;

bool counter_measures(enum metric metric)
{
    for (size_t i = 0; i < counter_row_count; i++)
        if (counter_rows[i].metric == metric)
            return true;
    return false;
}

bool counter_is_nvidia_name(const char *name)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    return strstr(name, "__") && name[strspn(name, letters)] == '\0';
}
