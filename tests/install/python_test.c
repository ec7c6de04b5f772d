/* The Python package, as CMake installs it for pip, with the library that is already built. The
 * tests themselves are in tests/python/. */
#include "tests/support/test.h"
#include "tests/support/tflite_writer.h"

#include <stdlib.h>

static void save_tflite(const char *path, const char *text)
{
    size_t size = 0;
    const void *bytes = write_tflite(context, text, &size);
    save_bytes(path, bytes, size);
}

TEST(the_python_package_passes_its_tests)
{
    assert_success(RUN(CMAKE_PROGRAM, "--install", BUILD_FOLDER, "--component", "python",
                       "--prefix", "packages"));
    save_tflite("dense.tflite", "in x INT8[1,3] 1.0@0; const w INT8[2,3] 1.0@0 =1,2,3,-1,0,1;"
                                "out y INT8[1,2] 1.0@5; FULLY_CONNECTED/8 x,w,- y 0;");
    save_tflite("delay.tflite",
                "in x FLOAT32[2]; tmp last RESOURCE[]; VAR_HANDLE/111 - last c last;"
                "out y FLOAT32[2]; READ_VARIABLE last y; ASSIGN_VARIABLE last,x -;");
    setenv("PYTHONPATH", "packages", 1);
    /* The tests of leaks ask malloc what is in use, and it counts the blocks in this cache too. */
    setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0", 1);
    outcome result = RUN(PYTHON_PROGRAM, "-B", source_path("tests/python/test_package.py"));
    ck_assert_msg(result.status == 0, "%s", result.errors);
}
