/* Variants of a target. */
#include "targets/target.h"
#include "targets/vendors/vendor.h"

#include <string.h>

enum {
    MOST_TIMEOUT_DIGITS = 8
};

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
    size_t digits = strspn(value, "0123456789");
    if (option == WEFT_TARGET_TIMEOUT && (!digits || digits > MOST_TIMEOUT_DIGITS || value[digits]))
        return "a timeout is a whole number of seconds";
    if ((option == WEFT_TARGET_FALLBACK || option == WEFT_TARGET_VENDOR_LIBRARY) && !target->vendor)
        return "it calls no vendor's library";
    if (option == WEFT_TARGET_FALLBACK && strcmp(value, "no") != 0 && strcmp(value, "yes") != 0)
        return "a fallback is allowed with 'yes' and forbidden with 'no'";
    return NULL;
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
    if (variant->configure)
        variant->configure(context, variant);
    return context_failed(context) ? NULL : variant;
}
