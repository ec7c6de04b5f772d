/* The thresholds of the default rules as one value, which can be copied and varied. */
#ifndef WEFT_SCHEDULES_RULES_PARAMETERS_H
#define WEFT_SCHEDULES_RULES_PARAMETERS_H

#include "schedules/rules/choices.h"

typedef struct rule_parameters {
#define PARAMETER(type, name, value) type name;
#include "schedules/rules/parameters.def"
#undef PARAMETER
} rule_parameters;

rule_parameters default_parameters(void);
/* weft_apply_default_rules, with other thresholds, and with an adviser unless that is NULL. */
weft_status apply_rules(weft_schedule *schedule, const rule_parameters *parameters,
                        adviser *advice);

#endif
