/* The shared library exports what the public headers declare, and nothing else. */
#include "tests/support/test.h"

#include <string.h>

/* Each name between line ends. */
static const char *exported_names(void)
{
    const char *library = build_path("lib/libweft.so");
    return formatted("\n%s", assert_success(RUN("nm", "-D", "--defined-only", "-j", library)));
}

/* The same for the declarations that weft.h reaches. */
static const char *declared_names(void)
{
    const char *text = assert_success(RUN(C_COMPILER, "-E", "-P", "-I", source_path("include"),
                                          source_path("include/weft/weft.h")));
    const char *mark = "visibility(\"default\")))";
    const char *names = "\n";
    while ((text = strstr(text, mark))) {
        text += strlen(mark);
        const char *end = text + strcspn(text, "(;[");
        const char *start = end;
        while (!strchr(" *\n", start[-1]))
            start--;
        names = formatted("%s%.*s\n", names, (int)(end - start), start);
    }
    return names;
}

static const char *missing_from(const char *names, const char *wanted)
{
    assert_contains(wanted, "\nweft_compile\n");
    const char *missing = "";
    for (const char *line = wanted; line[1]; line = strchr(line + 1, '\n')) {
        const char *name = formatted("%.*s", (int)strcspn(line + 1, "\n") + 2, line);
        if (!strstr(names, name))
            missing = formatted("%s%s", missing, name + 1);
    }
    return missing;
}

TEST(every_export_is_declared)
{
    ck_assert_str_eq(missing_from(declared_names(), exported_names()), "");
}

TEST(every_declaration_is_exported)
{
    ck_assert_str_eq(missing_from(exported_names(), declared_names()), "");
}
