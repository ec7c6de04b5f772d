#include "tests/support/opencl.h"

#include <stdio.h>
#include <stdlib.h>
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
