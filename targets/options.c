/* Variants of a target. */
#include "targets/target.h"
#include "targets/vendors/vendor.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_DIGITS = 8
};

static bool is_yes_or_no(const char *value)
{
    return strcmp(value, "yes") == 0 || strcmp(value, "no") == 0;
}

/* Sections that hold no bytes, or that an assembler or a linker reads itself. */
static bool is_reserved_section(const char *name)
{
    static const char *const stems[] = {
        ".bss",  ".sbss", ".tbss", ".tdata",      ".symtab",     ".strtab",       ".shstrtab",
        ".rel",  ".rela", ".note", ".comment",    ".group",      ".eh_frame",     ".gnu",
        ".llvm", ".ARM",  ".lbss", ".init_array", ".fini_array", ".preinit_array"};
    for (int i = 0; i < COUNT_OF(stems); i++) {
        size_t length = strlen(stems[i]);
        if (strncmp(name, stems[i], length) == 0 && (!name[length] || name[length] == '.'))
            return true;
    }
    return false;
}

static const char *fault_in_section(const weft_target *target, weft_target_option option,
                                    const char *name)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    bool is_code = option == WEFT_TARGET_CODE_SECTION;
    const char *other =
        target->options[is_code ? WEFT_TARGET_WEIGHTS_SECTION : WEFT_TARGET_CODE_SECTION];
    if (is_device(target))
        return "its code and weights go to the device, so they have no sections";
    if (!*name || name[strspn(name, letters)])
        return "a section's name has letters, digits, dots and underscores";
    if (is_reserved_section(name) || strcmp(name, ".data") == 0 ||
        strcmp(name, is_code ? ".rodata" : ".text") == 0)
        return "that section has another use; choose a name of your own, as in .data.model";
    return other && strcmp(other, name) == 0 ? "code and weights need sections of their own" : NULL;
}

static const char *fault_in_shipping(const weft_target *target, weft_target_option option,
                                     const char *value)
{
    if (option == WEFT_TARGET_CODE_SECTION || option == WEFT_TARGET_WEIGHTS_SECTION)
        return fault_in_section(target, option, value);
    if (option == WEFT_TARGET_KERNEL_HOOKS)
        return is_yes_or_no(value) ? NULL
                                   : "the hooks are called with 'yes' and left out with 'no'";
    return NULL;
}

static bool is_whole_number(const char *value)
{
    size_t digits = strspn(value, "0123456789");
    return digits && digits <= MOST_DIGITS && !value[digits];
}

static bool is_device_limit(weft_target_option option)
{
    return option == WEFT_TARGET_GROUP_ITEMS || option == WEFT_TARGET_LOCAL_BYTES ||
           option == WEFT_TARGET_TEXTURE_SIDE;
}

static const char *fault_in_limit(const weft_target *target, weft_target_option option,
                                  const char *value)
{
    if (!is_device(target))
        return "only the OpenCL targets have the limits of a device";
    if (!is_whole_number(value))
        return "a limit is a whole number of at most 8 digits";
    if (option == WEFT_TARGET_GROUP_ITEMS && strtol(value, NULL, 10) == 0)
        return "a work-group has at least one item";
    return NULL;
}

static void set_limit(device_limits *device, weft_target_option option, int value)
{
    if (option == WEFT_TARGET_GROUP_ITEMS)
        device->group_items = value;
    else if (option == WEFT_TARGET_LOCAL_BYTES)
        device->local_bytes = value;
    else /* the width of a texture is a power of two */
        device->texture_side = value ? 1 << (31 - __builtin_clz((unsigned)value)) : 0;
}

/* Why the target cannot take a value for one of the options, or NULL. */
static const char *fault_in_option(weft_context *context, const weft_target *target,
                                   weft_target_option option, const char *value)
{
    const char *feature = target->vendor ? target->vendor->optional_feature : NULL;
    if (option == WEFT_TARGET_FEATURES && feature)
        return (*value == '+' || *value == '-') && strcmp(value + 1, feature) == 0
                   ? NULL
                   : weft_format(context, "its features are +%s or -%s", feature, feature);
    bool is_for_child = option == WEFT_TARGET_COMPILER || option == WEFT_TARGET_RUNNER ||
                        option == WEFT_TARGET_TIMEOUT;
    if (is_for_child && !target->toolchain)
        return "its code runs inside weft, with no compiler, runner or timeout";
    if ((option == WEFT_TARGET_CPU || option == WEFT_TARGET_FEATURES) && !target->configure)
        return "only the x86 and Arm targets have a choice of processor and features";
    if (option == WEFT_TARGET_FLOAT_ABI && !target->arm)
        return "only the Arm targets have a choice of float ABI";
    if (option == WEFT_TARGET_DEVICE && !is_device(target))
        return "only the OpenCL targets run on a device";
    if (is_device_limit(option))
        return fault_in_limit(target, option, value);
    if (option == WEFT_TARGET_TIMEOUT && !is_whole_number(value))
        return "a timeout is a whole number of seconds";
    bool is_for_vendor = option == WEFT_TARGET_FALLBACK || option == WEFT_TARGET_OFFLOAD ||
                         option == WEFT_TARGET_VENDOR_LIBRARY;
    if (is_for_vendor && !target->vendor)
        return "it calls no vendor's library";
    if (option == WEFT_TARGET_FALLBACK && !is_yes_or_no(value))
        return "a fallback is allowed with 'yes' and forbidden with 'no'";
    if (option == WEFT_TARGET_OFFLOAD && strcmp(value, "all") != 0 && strcmp(value, "faster") != 0)
        return "a vendor's kernels take 'all' that they can, or those where they are 'faster'";
    return fault_in_shipping(target, option, value);
}

const weft_target *weft_target_with(weft_context *context, const weft_target *target,
                                    weft_target_option option, const char *value)
{
    if (context_failed(context))
        return NULL;
    if (!target || !value || (unsigned)option >= TARGET_OPTION_COUNT) {
        weft_fail(context, WEFT_BAD_ARGUMENT,
                  "weft_target_with takes a target, one of its options and a value");
        return NULL;
    }
    const char *fault = fault_in_option(context, target, option, value);
    if (fault) {
        weft_fail(context, WEFT_BAD_ARGUMENT, "the target %s cannot take '%s': %s", target->name,
                  value, fault);
        return NULL;
    }
    weft_target *variant = arena_copy(context, target, sizeof *target);
    variant->options[option] = arena_copy(context, value, strlen(value) + 1);
    if (is_device_limit(option))
        set_limit(&variant->device, option, (int)strtol(value, NULL, 10));
    if (variant->configure)
        variant->configure(context, variant);
    return context_failed(context) ? NULL : variant;
}
