/* Reading whole files, and writing sets of them all or nothing. */
#include "tests/support/test.h"

#include "compiler/io/files.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static output_file text_file(const char *name, const char *text)
{
    return (output_file){.name = name, .bytes = text, .size = strlen(text)};
}

TEST(a_file_at_the_limit_is_read_whole)
{
    size_t size;
    char *bytes = read_file(context, save_bytes("in", "a\0b", 3), 3, &size);
    assert_ok();
    ck_assert_uint_eq(size, 3);
    ck_assert_mem_eq(bytes, "a\0b", 4);
    free(bytes);
}

TEST_EACH(a_file_or_stream_past_the_limit_is_refused, 2)
{
    size_t size;
    const char *path = _i ? "/dev/zero" : save_text("in", formatted("%200001s", ""));
    ck_assert_ptr_null(read_file(context, path, 200000, &size));
    assert_error(WEFT_UNSUPPORTED, "larger than the limit of 200000 bytes");
}

TEST(a_pipe_is_read_to_its_end)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(write(ends[1], "piped", 5), 5);
    close(ends[1]);
    size_t size;
    char *bytes = read_file(context, formatted("/dev/fd/%d", ends[0]), 100, &size);
    ck_assert_str_eq(bytes, "piped");
    free(bytes);
}

TEST(what_cannot_be_read_is_named_with_the_cause)
{
    size_t size;
    read_file(context, "absent.onnx", 100, &size);
    assert_error(WEFT_SYSTEM_ERROR, "cannot read 'absent.onnx': No such file");
    read_file(context, ".", 100, &size);
    assert_error(WEFT_SYSTEM_ERROR, "cannot read '.': Is a directory");
}

TEST(writing_makes_the_folders)
{
    output_file file = {.name = "f", .header = "he", .header_size = 2, .bytes = "ad", .size = 2};
    write_files(context, "a//b/", 1, &file);
    assert_ok();
    ck_assert_str_eq(load_text("a/b/f"), "head");
}

TEST(writing_replaces_and_removes_only_what_it_names)
{
    save_text("out/replaced", "old");
    save_text("out/stale", "old");
    save_text("out/other", "old");
    output_file files[] = {text_file("replaced", "new"),
                           {.name = "stale", .is_stale = true},
                           {.name = "absent", .is_stale = true}};
    write_files(context, "out", COUNT_OF(files), files);
    assert_ok();
    ck_assert_str_eq(folder_listing("out"), "other replaced");
    ck_assert_str_eq(load_text("out/replaced"), "new");
}

TEST(a_failed_write_leaves_everything_as_it_was)
{
    save_text("out/first", "old");
    save_text("out/stale", "old");
    signal(SIGXFSZ, SIG_IGN);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 16, 1 << 16}), 0);
    output_file files[] = {text_file("first", "new"),
                           {.name = "stale", .is_stale = true},
                           text_file("large", formatted("%100000s", ""))};
    write_files(context, "out", COUNT_OF(files), files);
    assert_error(WEFT_SYSTEM_ERROR, "cannot write 'out/large': File too large");
    write_files(context, "out/new/folder", COUNT_OF(files), files);
    assert_error(WEFT_SYSTEM_ERROR, "File too large");
    ck_assert_str_eq(folder_listing("out"), "first stale");
    ck_assert_str_eq(load_text("out/first"), "old");
}

TEST(a_failed_rename_puts_the_old_files_back)
{
    save_text("out/first", "old");
    output_file files[] = {text_file("first", "new"), text_file("second", "new"),
                           text_file(formatted("%0300d", 0), "new")};
    write_files(context, "out", COUNT_OF(files), files);
    assert_error(WEFT_SYSTEM_ERROR, "File name too long");
    ck_assert_str_eq(folder_listing("out"), "first");
    ck_assert_str_eq(load_text("out/first"), "old");
}

TEST(a_folder_in_the_way_is_kept)
{
    save_text("out/f/precious", "old");
    output_file file = text_file("f", "new");
    write_files(context, "out", 1, &file);
    assert_error(WEFT_SYSTEM_ERROR, "cannot replace 'out/f': it is a folder");
    ck_assert_str_eq(load_text("out/f/precious"), "old");
}
