/* The range profiler of the stand-in for CUPTI. It replays the readings in the file $STAND_IN_READINGS: a row
 * of kernel names, then a row for each counter that the chip has. Without that file it refuses to start, with
 * the error $STAND_IN_ERROR or else for lack of permission. */
#include "stand_in.h"

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { MAX_ROW_BYTES = 1024, PASS_COUNTERS = 20 };

static bool started;
static size_t ranges, passes;
static const char *measured_kernel;

/* Column 0 holds the row's name. False when there is no such row. */
static bool find_row(const char *name, char *row)
{
    FILE *file =
        fopen(getenv("STAND_IN_READINGS"), "r"); /* NOLINT: it is set once the profiler has started */
    bool found = false;
    while (file && !found && fgets(row, MAX_ROW_BYTES, file))
        found = strncmp(row, name, strlen(name)) == 0 && row[strlen(name)] == '\t';
    if (file)
        fclose(file);
    return found;
}

static double reading_of(const char *counter, const char *kernel)
{
    char header[MAX_ROW_BYTES], row[MAX_ROW_BYTES], *names = header, *values = row;
    if (!find_row("counter", header) || !find_row(counter, row))
        return 0;
    while (names && values) {
        const char *name = strsep(&names, "\t\n"), *value = strsep(&values, "\t\n");
        if (strcmp(name, kernel) == 0)
            return strtod(value, NULL);
    }
    return 0;
}

bool stand_in_replay(const char *kernel)
{
    ranges += started;
    measured_kernel = started ? kernel : measured_kernel;
    return started;
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *pParams)
{
    const char *error = getenv("STAND_IN_ERROR");
    if (error)
        return (CUptiResult)strtol(error, NULL, 10);
    return getenv("STAND_IN_READINGS") ? CUPTI_SUCCESS : CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
}

CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params *pParams)
{
    char row[MAX_ROW_BYTES];
    for (size_t i = 0; i < pParams->numMetrics; i++)
        if (!find_row(pParams->ppMetricNames[i], row))
            return CUPTI_ERROR_INVALID_PARAMETER;
    passes += (pParams->numMetrics + PASS_COUNTERS - 1) / PASS_COUNTERS;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params *pParams)
{
    for (size_t i = 0; i < pParams->numMetrics; i++)
        pParams->pMetricValues[i] = reading_of(pParams->ppMetricNames[i], measured_kernel);
    return CUPTI_SUCCESS;
}

#define DOES(name, type, ...)                                                                                \
    CUptiResult name(type *pParams)                                                                          \
    {                                                                                                        \
        (void)(__VA_ARGS__);                                                                                 \
        return CUPTI_SUCCESS;                                                                                \
    }

DOES(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params, pParams->pChipName = "GH100")
DOES(cuptiProfilerGetCounterAvailability, CUpti_Profiler_GetCounterAvailability_Params, 0)
DOES(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params, passes = 0,
     pParams->pHostObject = (void *)&passes)
DOES(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params, 0)
DOES(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize_Params, 0)
DOES(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params, 0)
DOES(cuptiProfilerHostGetNumOfPasses, CUpti_Profiler_Host_GetNumOfPasses_Params,
     pParams->numOfPasses = passes)
DOES(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params, 0)
DOES(cuptiRangeProfilerDisable, CUpti_RangeProfiler_Disable_Params, 0)
DOES(cuptiRangeProfilerGetCounterDataSize, CUpti_RangeProfiler_GetCounterDataSize_Params, 0)
DOES(cuptiRangeProfilerCounterDataImageInitialize, CUpti_RangeProfiler_CounterDataImage_Initialize_Params,
     ranges = 0)
DOES(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params, 0)
DOES(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params, started = true)
DOES(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params, started = false)
DOES(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params, 0)
DOES(cuptiRangeProfilerGetCounterDataInfo, CUpti_RangeProfiler_GetCounterDataInfo_Params,
     pParams->numTotalRanges = ranges)

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t perThreadStream,
                               uint32_t *streamId)
{
    *streamId = 7;
    return CUPTI_SUCCESS;
}
