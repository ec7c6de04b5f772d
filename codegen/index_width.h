/* How many bits a back end gives an index. The IR's indices never overflow, but 64 bits halve a
 * vector's lanes and cost a 32-bit core two registers, so 32 are used where the bounds allow. */
#ifndef WEFT_CODEGEN_INDEX_WIDTH_H
#define WEFT_CODEGEN_INDEX_WIDTH_H

#include "ir/expr/expr.h"
#include "targets/target.h"

/* The bits that hold a lane of `expr`: its type's, or 32 or 64 for an index. A loop's counter has
 * room for the end of its range too. */
int value_bits(const weft_expr *expr, const weft_target *target);

/* The bits to which the index operands of `expr` are brought before it combines them. The result
 * is then brought to value_bits. Sums, products and choices are right in any width that holds their
 * result, if they wrap; other operations need room for each operand. */
int operation_bits(const weft_expr *expr, const weft_target *target);

/* Whether an operand may lose high bits on its way to operation_bits, so that the operation has to
 * wrap, as C's unsigned types do. */
bool truncates_operands(const weft_expr *expr, const weft_target *target);

#endif
