/* weft as it is installed, used from outside the checkout. */
#include "tests/support/test.h"
#include "tests/support/tflite_writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APPLICATION_OUTPUT "0.6 0.8 0.0 0.0\n"

/* Installs into a prefix that is then moved, and copies the examples beside it. */
static const char *install(void)
{
    assert_success(RUN(CMAKE_PROGRAM, "--install", BUILD_FOLDER, "--prefix", "first"));
    ck_assert_int_eq(rename("first", "the prefix"), 0);
    assert_success(RUN("cp", "-r", "the prefix/share/doc/weft/examples", "."));
    char folder[4096];
    ck_assert(getcwd(folder, sizeof folder));
    return formatted("%s/the prefix", folder);
}

static outcome configure(const char *project, const char *option)
{
    return RUN(CMAKE_PROGRAM, "-G", "Ninja", "-S", project, "-B", "build",
               formatted("-DCMAKE_PREFIX_PATH=%s", install()), option);
}

static const char *build(void)
{
    return assert_success(RUN(CMAKE_PROGRAM, "--build", "build"));
}

static void edit(const char *path, const char *old, const char *replacement)
{
    const char *text = load_text(path);
    assert_contains(text, old);
    int length = (int)(strstr(text, old) - text);
    save_text(path, formatted("%.*s%s%s", length, text, replacement, text + length + strlen(old)));
}

static void write_project(const char *commands)
{
    save_text("project/CMakeLists.txt", formatted("cmake_minimum_required(VERSION 3.21)\n"
                                                  "project(user C)\n"
                                                  "find_package(weft REQUIRED)\n%s\n",
                                                  commands));
}

TEST(the_examples_build_and_pass_their_tests)
{
    assert_success(configure("examples", NULL));
    build();
    assert_contains(assert_success(RUN(CMAKE_PROGRAM, "--build", "build", "--target", "test")),
                    "0 tests failed out of 10");
}

TEST(a_model_is_compiled_again_when_it_or_its_schedule_changes)
{
    assert_success(configure("examples/application", NULL));
    build();
    ck_assert_str_eq(assert_success(RUN("build/embed")), APPLICATION_OUTPUT);
    assert_lacks(build(), "Compiling the model");

    edit("examples/application/embedding.schedule", "split", "# Changed.\nsplit");
    assert_contains(build(), "Compiling the model");

    edit("examples/application/embedding.onnxtxt", "Div(mean, norm)", "Mul(mean, norm)");
    build();
    ck_assert_str_eq(assert_success(RUN("build/embed")), "15.0 20.0 0.0 0.0\n");
}

TEST(two_models_become_libraries_of_one_program)
{
    write_project("weft_add_model(a MODEL ../examples/golden/pool/model.onnxtxt DIMS height=112)\n"
                  "weft_add_model(b MODEL ../examples/golden/pool/model.onnxtxt NAME other)\n"
                  "add_executable(main main.c)\n"
                  "target_link_libraries(main a b)");
    save_text("project/main.c",
              "#include \"model.h\"\n#include \"other.h\"\n"
              "int main(void) { return MODEL_IN_IMAGE_DIM1 != 112 ||\n"
              "    model_workspace_size(8) != other_workspace_size(112, 8) ||\n"
              "    !model_run(0, 0, -1, 0) || !*other_error(other_run(0, 0, -1, 8, 0)); }\n");
    assert_success(configure("project", NULL));
    build();
    assert_success(RUN("build/main"));
}

TEST(a_cross_build_uses_the_build_machines_command)
{
    write_project("weft_add_model(pool MODEL ../examples/golden/pool/model.onnxtxt\n"
                  "               TARGET x86-64-v2)");
    assert_success(configure("project", "-DCMAKE_SYSTEM_NAME=Generic"));
    assert_contains(build(), "x86-64-v2");
    assert_contains(assert_success(RUN("nm", "build/libpool.a")), "T model_run");
}

TEST(a_cross_build_must_name_its_target)
{
    outcome result = configure("examples/application", "-DCMAKE_SYSTEM_NAME=Generic");
    ck_assert_int_ne(result.status, 0);
    assert_contains(result.errors, "a cross build needs TARGET");
}

static const char *pkg_config(const char *option)
{
    const char *answer = assert_success(RUN("pkg-config", option, "weft"));
    return formatted("%.*s", (int)strcspn(answer, " \n"), answer);
}

TEST(pkg_config_builds_cplusplus_with_a_context_on_each_thread)
{
    ck_assert_int_eq(symlink(install(), "prefix"), 0);
    setenv("PKG_CONFIG_PATH", "prefix/" LIBRARY_FOLDER "/pkgconfig", 1);
    setenv("LD_LIBRARY_PATH", "prefix/" LIBRARY_FOLDER, 1);
    ck_assert_str_eq(pkg_config("--modversion"), weft_version());
    assert_success(RUN("c++", "-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror", "-pthread",
                       source_path("tests/install/data/contexts.cpp"), pkg_config("--cflags"),
                       pkg_config("--libs-only-L"), pkg_config("--libs-only-l")));
    ck_assert_str_eq(assert_success(RUN("./a.out")), "512 1024 1536 2048 2560 3072 ");
}

static const char *run_firmware(const char *path)
{
    return assert_success(RUN("qemu-system-arm", "-M", "mps3-an547", "-display", "none",
                              "-semihosting", "-kernel", path));
}

static outcome configure_firmware(const char *project, const char *prefix, const char *toolchain)
{
    return RUN(CMAKE_PROGRAM, "-G", "Ninja", "-S", project, "-B", "build", "--toolchain", toolchain,
               formatted("-Dweft_DIR=%s/" LIBRARY_FOLDER "/cmake/weft", prefix));
}

TEST(the_network_example_runs_as_a_firmware_from_cmake_and_from_make)
{
    const char *prefix = install();
    assert_success(configure_firmware("examples/network", prefix, "cortex-m55.cmake"));
    build();
    assert_contains(run_firmware("build/classify"), "vertical\nhorizontal\n");
    assert_success(RUN("make", "-C", "examples/network", formatted("WEFT='%s/bin/weft'", prefix)));
    assert_contains(run_firmware("examples/network/classify"), "vertical\nhorizontal\n");
}

/* The library is linked before the model is added, or after it, or beside a model's own library. */
static const char *const ways_to_link[] = {
    "target_link_libraries(app PRIVATE core cmsis-nn)\nweft_add_model(app ${model})",
    "weft_add_model(app ${model})\ntarget_link_libraries(app PRIVATE core cmsis-nn)",
    "weft_add_model(pool ${model})\ntarget_link_libraries(pool PRIVATE core)\n"
    "target_link_libraries(app PRIVATE core cmsis-nn pool)",
};

TEST_EACH(a_tflite_model_calls_the_cmsis_nn_that_its_firmware_links, COUNT(ways_to_link))
{
    const char *prefix = install();
    size_t size = 0;
    const void *bytes = write_tflite(
        context, "in x INT8[1,2,2,1] 1@0; out y INT8[1,1,1,1] 1@0; MAX_POOL_2D/5 x y 1 1 1 2 2 0;",
        &size);
    save_bytes("project/pool.tflite", bytes, size);
    save_text("project/include/arm_nnfunctions.h", "#include \"stand_in_cmsis_nn.h\"\n");
    save_text("project/main.c",
              "#include \"pool.h\"\n#include <stdio.h>\n"
              "static _Alignas(64) char workspace[POOL_WORKSPACE_SIZE + 1];\n"
              "int main(void) { int8_t y = 0;\n"
              "    int status = pool_run((const int8_t[]){3, 9, -4, 1}, &y, workspace);\n"
              "    printf(\"%d\\n\", y); return status; }\n");
    /* The processor is named on a target, and not for the whole build. */
    edit("examples/network/cortex-m55.cmake", "set(CMAKE_C_FLAGS_INIT", "set(core_flags");
    write_project(formatted(
        "add_library(core INTERFACE)\nseparate_arguments(core_flags)\n"
        "target_compile_options(core INTERFACE ${core_flags})\n"
        "target_link_options(core INTERFACE ${core_flags})\n"
        "set(stand_ins \"%s\")\nset(board ${CMAKE_SOURCE_DIR}/../examples/network)\n"
        "add_library(cmsis-nn STATIC ${stand_ins}/stand_in_cmsis_nn.c)\n"
        "target_include_directories(cmsis-nn PUBLIC include ${stand_ins})\n"
        "target_link_libraries(cmsis-nn PRIVATE core m)\n"
        "add_executable(app main.c ${board}/start.c)\n"
        "target_link_options(app PRIVATE -T ${board}/mps3-an547.ld)\n"
        "set(model MODEL pool.tflite TARGET cortex-m55+cmsis-nn OPTIONS --no-fallback)\n%s",
        source_path("runtime/stand_ins"), ways_to_link[_i]));
    assert_success(configure_firmware("project", prefix, "../examples/network/cortex-m55.cmake"));
    build();
    assert_contains(run_firmware("build/app"), "9\n");
    assert_contains(assert_success(RUN("arm-none-eabi-nm", "build/app")), "T arm_max_pool_s8");
}
