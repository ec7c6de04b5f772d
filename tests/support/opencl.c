#include "tests/support/opencl.h"

#include "tests/schedules/oracle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DRIVER "/usr/lib/oclgrind/liboclgrind-rt-icd.so"

void use_pocl(void)
{
    setenv("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd", 1);
    setenv("POCL_CACHE_DIR", "pocl", 1);
}

void use_oclgrind(void)
{
    ck_assert_msg(path_exists(DRIVER), "Debian's package oclgrind is missing");
    char *folder = getcwd(NULL, 0);
    setenv("OCL_ICD_VENDORS", DRIVER, 1);
    /* It gets some of the vector instructions wrong that its optimiser makes. */
    setenv("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable", 1);
    setenv("OCLGRIND_DATA_RACES", "1", 1);
    setenv("OCLGRIND_UNIFORM_WRITES", "1", 1);
    setenv("OCLGRIND_CHECK_API", "1", 1);
    setenv("OCLGRIND_MAX_ERRORS", "2", 1);
    setenv("OCLGRIND_LOG", formatted("%s/oclgrind.log", folder), 1);
    free(folder);
}

const char *oclgrind_findings(void)
{
    const char *path = getenv("OCLGRIND_LOG");
    if (!path || !path_exists(path))
        return "Oclgrind did not run";
    const char *log = load_text(path);
    remove(path);
    return *log ? log : NULL;
}

long count_global_loads(const weft_graph *graph, const char *target, const char *steps,
                        weft_array **inputs)
{
    use_oclgrind();
    unsetenv("OCLGRIND_BUILD_OPTIONS");
    setenv("OCLGRIND_INST_COUNTS", "1", 1);
    const weft_target *counted = weft_target_with(context, weft_find_target(context, target),
                                                  WEFT_TARGET_RUNNER, "sh -c '\"$0\" > counts'");
    weft_run(compiled(scheduled(graph, counted, steps)), inputs, new_outputs(graph, inputs));
    assert_ok();
    long loads = 0;
    char *rest = (char *)load_text("counts");
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (strstr(line, "load global") || strstr(line, "read_image") ||
            (strstr(line, "vload") && strstr(line, "AS1")))
            loads += strtol(line, NULL, 10);
    return loads;
}

void assert_right_on_oclgrind(const weft_schedule *schedule, const weft_graph *graph,
                              weft_array *const *inputs)
{
    use_oclgrind();
    weft_program *program = compiled(schedule);
    weft_array **expected = new_outputs(graph, inputs);
    weft_array **actual = new_outputs(graph, inputs);
    weft_interpret(graph, inputs, expected);
    weft_run(program, inputs, actual);
    assert_ok();
    for (int i = 0; i < weft_graph_output_count(graph); i++)
        assert_close(actual[i], expected[i], 1e-6);
    assert_no_complaint(oclgrind_findings());
}

void assert_no_spills(weft_program *program, const char *options)
{
    weft_ship(program, "model", ".");
    assert_ok();
    const char *log = assert_success(
        RUN("ocloc", "compile", "-file", "model.cl", "-device", "tgllp", "-options", options));
    assert_contains(log, "Build succeeded");
    assert_lacks(log, "spill");
}
