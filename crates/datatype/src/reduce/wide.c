/* Arithmetic on long double and binary128, for which Rust has no types. Each pointer is to 16 unaligned bytes. */

#include <float.h>
#include <string.h>

#if LDBL_MANT_DIG == 113
typedef long double binary128;
#define LONG_DOUBLE_BYTES 16
#else
typedef __float128 binary128;
#define LONG_DOUBLE_BYTES 10 /* The other six are padding, and are left as they are. */
#endif

_Static_assert(sizeof(long double) == 16, "Keel's table of datatypes gives long double 16 bytes");

#define OPERATION(format, type, bytes, name, operator)                             \
    void keel_##format##_##name(const void *left, const void *right, void *out) {  \
        type result = load_##format(left) operator load_##format(right);           \
        memcpy(out, &result, bytes);                                               \
    }

#define ARITHMETIC(format, type, bytes)                                            \
    static type load_##format(const void *from) {                                  \
        type value;                                                                \
        memcpy(&value, from, sizeof value);                                        \
        return value;                                                              \
    }                                                                              \
    _Bool keel_##format##_less(const void *left, const void *right) {              \
        return load_##format(left) < load_##format(right);                         \
    }                                                                              \
    _Bool keel_##format##_equal(const void *left, const void *right) {             \
        return load_##format(left) == load_##format(right);                        \
    }                                                                              \
    OPERATION(format, type, bytes, plus, +)                                        \
    OPERATION(format, type, bytes, minus, -)                                       \
    OPERATION(format, type, bytes, times, *)

ARITHMETIC(long_double, long double, LONG_DOUBLE_BYTES)
ARITHMETIC(binary128, binary128, 16)

void keel_long_double_to_binary128(const void *from, void *out) {
    binary128 result = load_long_double(from);
    memcpy(out, &result, sizeof result);
}

void keel_long_double_from_binary128(const void *from, void *out) {
    long double result = (long double)load_binary128(from);
    memcpy(out, &result, LONG_DOUBLE_BYTES);
}
