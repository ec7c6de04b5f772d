/* weft as it is installed, used from outside the checkout. */
#include "tests/support/test.h"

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
                    "0 tests failed out of 6");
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

TEST(the_network_example_runs_as_a_firmware)
{
    const char *prefix = install();
    assert_success(RUN(CMAKE_PROGRAM, "-G", "Ninja", "-S", "examples/network", "-B", "build",
                       "--toolchain", "cortex-m55.cmake",
                       formatted("-Dweft_DIR=%s/" LIBRARY_FOLDER "/cmake/weft", prefix)));
    build();
    assert_contains(assert_success(RUN("qemu-system-arm", "-M", "mps3-an547", "-display", "none",
                                       "-semihosting", "-kernel", "build/classify")),
                    "vertical\nhorizontal\n");
}
