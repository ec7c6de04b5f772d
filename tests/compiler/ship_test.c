/* The files that a program ships as, built and run as a user would. */
#include "tests/support/programs.h"

#include <string.h>

#define STRICT "-Wall", "-Wextra", "-pedantic", "-Werror"
#define POOL_FILES "weft_rt1_threads.c weft_rt1_threads.h"

static const char two_models_output[] = "198 24 7, 2 loops\n";

static void ship_doubling(const char *name, bool is_parallel)
{
    weft_ship(doubling_program(weft_index(context, 100), is_parallel), name, "out");
}

static const char *ship_two_models(void)
{
    ship_doubling("fixed", true);
    weft_ship(doubling_program(weft_size(context, "n"), true), "open", "out");
    assert_ok();
    return source_path("tests/compiler/data/two_models.c");
}

/* Builds `body` as the main function of a program with the serial model "m", and runs it. */
static const char *run_main(const char *body)
{
    assert_ok();
    save_text("out/main.c", formatted("#include <stdio.h>\n#include \"m.h\"\n"
                                      "int main(void) { %s return 0; }\n",
                                      body));
    assert_success(RUN(C_COMPILER, "-std=c99", STRICT, "out/main.c", "out/m.o", "out/m-error.c",
                       "-lm", "-o", "main"));
    assert_success(RUN("c++", STRICT, "-fsyntax-only", "-x", "c++", "out/main.c"));
    return assert_success(RUN("./main"));
}

TEST(two_models_link_into_one_program_and_share_a_pool)
{
    const char *main_file = ship_two_models();
    /* The pool is there twice, as it is when models come from two folders. */
    assert_success(RUN(C_COMPILER, "-O2", STRICT, "-Iout", main_file, "out/fixed.o", "out/open.o",
                       "out/fixed-error.c", "out/open-error.c", "out/weft_rt1_threads.c",
                       "out/weft_rt1_threads.c", "-lm", "-pthread", "-o", "main"));
    ck_assert_str_eq(assert_success(RUN("./main")), two_models_output);
}

TEST(the_shipped_cmake_file_builds_every_model_for_a_cplusplus_program)
{
    save_text("main.cpp", load_text(ship_two_models()));
    save_text("CMakeLists.txt", "cmake_minimum_required(VERSION 3.13)\n"
                                "project(user CXX)\n"
                                "add_subdirectory(out)\n"
                                "add_executable(main main.cpp)\n"
                                "target_link_libraries(main PRIVATE fixed_model open_model)\n");
    assert_success(RUN(CMAKE_PROGRAM, "-G", "Ninja", "-S", ".", "-B", "build"));
    assert_success(RUN(CMAKE_PROGRAM, "--build", "build"));
    ck_assert_str_eq(assert_success(RUN("build/main")), two_models_output);
}

TEST(the_header_is_as_documented)
{
    weft_expr *batch = weft_size(context, "batch");
    weft_tensor *x = vector_input("input:0", WEFT_F16, batch);
    weft_tensor *y = weft_compute("first", WEFT_NO_EXPRS, WEFT_AT(x, weft_index(context, 0)));
    weft_ship(kept_program(plain_host_schedule(x, y)), "m", "out");
    assert_ok();
    assert_golden("shipped-header.txt", strchr(load_text("out/m.h"), '\n') + 1);
}

static const char *const odd_names[] = {
    "int",     "class",        "stdout", "workspace", "",      "9",
    "a*/b/*c", "\"\\\n#error", "?\?/",   "%n",        "é\xff",
};

TEST_EACH(a_tensor_name_stays_text, sizeof odd_names / sizeof *odd_names)
{
    const char *name = odd_names[_i];
    weft_tensor *x = vector_input(name, WEFT_F32, weft_size(context, formatted("%s ", name)));
    weft_tensor *y = doubled_vector(name, x);
    weft_expr *is_long = weft_less(weft_index(context, 1), weft_dim(x, 0));
    weft_ship(kept_program(plain_host_schedule(x, weft_require(y, is_long, name))), "m", "out");
    assert_contains(run_main("float x = 1, y; printf(\"<%s>\", m_error(m_run(&x, &y, 1, 0)));"),
                    formatted("%s>", name));
}

TEST(names_that_clean_alike_get_different_macros)
{
    weft_expr *one = weft_index(context, 1);
    weft_tensor *inputs[] = {vector_input("a.b", WEFT_F32, one), vector_input("A/B", WEFT_I8, one)};
    weft_graph *graph = weft_graph_create(context, 2, inputs, 2, inputs);
    weft_ship(kept_program(weft_schedule_create(graph, weft_find_target(context, "host"))), "m",
              "out");
    ck_assert_str_eq(run_main("puts(M_IN_A_B_NAME M_IN_A_B_1_NAME M_IN_A_B_1_DTYPE);"),
                     "a.bA/Bint8\n");
}

TEST(every_status_has_a_text)
{
    ship_doubling("m", false);
    ck_assert_str_eq(run_main("puts(m_error(0)); puts(m_error(-1));"),
                     "no error\nunknown status\n");
}

TEST(the_pool_goes_when_no_model_needs_it)
{
    ship_doubling("a", true);
    ship_doubling("b", true);
    ship_doubling("a", false);
    assert_contains(folder_listing("out"), POOL_FILES);
    ship_doubling("b", false);
    assert_ok();
    ck_assert_str_eq(folder_listing("out"), "CMakeLists.txt a-error.c a.h a.o b-error.c b.h b.o");
}

TEST(only_a_models_own_listed_files_go_stale)
{
    save_text("out/m.h", "/* Written by weft\n * Files: m.cl m2.c ../m.c m./../../m.c\r\n */");
    save_text("out/m.cl", "stale");
    save_text("out/m2.c", "another model's");
    save_text("out/m.c", "the user's");
    save_text("m.c", "the user's");
    ship_doubling("m", false);
    assert_ok();
    ck_assert_str_eq(folder_listing("out"), "CMakeLists.txt m-error.c m.c m.h m.o m2.c");
    ck_assert(path_exists("m.c"));
}

TEST(a_users_header_is_not_replaced)
{
    save_text("out/m.h", "int mine;");
    ship_doubling("m", false);
    assert_error(WEFT_SYSTEM_ERROR, "cannot replace 'out/m.h': weft did not write it");
    ck_assert_str_eq(folder_listing("out"), "m.h");
}

TEST(a_users_cmake_file_is_kept_with_a_warning)
{
    save_text("out/CMakeLists.txt", "project(mine)");
    ship_doubling("m", false);
    assert_ok();
    ck_assert_str_eq(load_text("out/CMakeLists.txt"), "project(mine)");
    assert_contains(weft_warning(context, 0), "kept 'out/CMakeLists.txt'");
}

TEST_EACH(a_name_that_is_no_identifier_is_refused, 5)
{
    ship_doubling((const char *[]){"", "3d", "../m", "weft", "weft_rt1_threads"}[_i], false);
    assert_error(WEFT_BAD_ARGUMENT, "cannot name a model: use a C identifier");
    ck_assert(!path_exists("out"));
}

TEST(a_path_gives_a_name)
{
    ck_assert_str_eq(weft_name_from_path(context, "v1.2/My net (2).q8.onnx"), "My_net_2_q8");
    ck_assert_str_eq(weft_name_from_path(context, "3d.onnxtxt"), "model_3d");
    ck_assert_str_eq(weft_name_from_path(context, "weft"), "model_weft");
    ck_assert_str_eq(weft_name_from_path(context, "模型.onnx"), "model");
    ck_assert_uint_eq(strlen(weft_name_from_path(context, formatted("%0200d", 0))), 128);
}

TEST(shipping_twice_gives_the_same_bytes)
{
    weft_ship(doubling_program(weft_index(context, 100), true), "m", "first");
    weft_ship(doubling_program(weft_index(context, 100), true), "m", "second");
    assert_ok();
    assert_success(RUN("diff", "-r", "first", "second"));
}
