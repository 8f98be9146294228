#include "disasm/llvm_demangle.h"
#include "resolve/demangle.h"
#include "unit/unit.h"

static void assert_demangles(const char *mangled, const char *expected)
{
    AUTO_TEXT struct text plain = {0};
    assert_true(demangle(&plain, mangled));
    assert_string_equal(text_string(&plain), expected);
}

static void names_lose_parameters_hashes_and_versions(void **state)
{
    (void)state;
    assert_demangles("_ZNSt6vectorIiSaIiEE9push_backERKi",
                     "std::vector<int, std::allocator<int> >::push_back");
    assert_demangles("_Znwm@@GLIBCXX_3.4", "operator new");
    assert_demangles("_ZdlPv@plt", "operator delete@plt");
    assert_demangles("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    assert_demangles("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar");
    assert_demangles("_D4test3fooFiZv", "test.foo");
}

static void d_keeps_its_templates_and_enclosing_functions(void **state)
{
    (void)state;
    assert_demangles("_D6shapes6parentFmZ5childMFNbNiZv", "shapes.parent(ulong).child");
    assert_demangles("_D6shapes__T3VecTiZQh4pushMxFNbNimZv", "shapes.Vec!(int).Vec.push");
}

static void ocaml_java_and_legacy_rust(void **state)
{
    (void)state;
    assert_demangles("camlWork__$2b$21_86", "Work.+!_86");
    assert_demangles("camlWork.leaf_270", "Work.leaf_270");
    assert_demangles("Ljava/lang/String;indexOf(Ljava/lang/String;[[I)I",
                     "java.lang.String.indexOf(java.lang.String, int[][])");
    assert_demangles("_ZN1m12$u5b57$$u7e$17h0123456789abcdefE", "m::\xe5\xad\x97~");
    assert_demangles("_ZN1m14_$LT$a..b$GT$c17h0000000000000001E.llvm.7", "m::<a::b>c");
}

static void recent_cplusplus(void **state)
{
    (void)state;
    assert_demangles("_ZNH1S3fooERKS_", "S::foo");
    assert_demangles("_Z1fIDF16_EvT_", "f<_Float16>");
    AUTO_FREE char *probe = llvm_demangle("_Z1fv", false);
    if (!probe)
        skip();
    assert_demangles("_Z1fITk8IntegraliEvT_", "f<int>");
}

static void plain_and_broken_names_are_left_alone(void **state)
{
    (void)state;
    AUTO_TEXT struct text plain = {0};
    assert_false(demangle(&plain, "main"));
    assert_false(demangle(&plain, "_DYNAMIC"));
    assert_false(demangle(&plain, "_ZN3foo"));
    assert_false(demangle(&plain, "caml_alloc__small"));
    assert_false(demangle(&plain, "LazyCompile:*f(a;b)"));
    assert_false(demangle(&plain, "Ljava/lang/String;::indexOf"));
    assert_false(demangle(&plain, "La;f(Q)V"));
    assert_int_equal(plain.size, 0);
}

static void long_names_are_demangled(void **state)
{
    (void)state;
    AUTO_TEXT struct text mangled = {0};
    AUTO_TEXT struct text expected = {0};
    text_add(&mangled, "_ZN");
    for (int i = 0; i < 200; i++) {
        text_add(&mangled, "9namespace");
        text_add(&expected, "namespace::");
    }
    text_add(&mangled, "1fEv");
    text_add(&expected, "f");
    assert_demangles(text_string(&mangled), text_string(&expected));
}

static void a_name_that_doubles_at_each_step_is_refused(void **state)
{
    (void)state;
    AUTO_TEXT struct text mangled = {0};
    AUTO_TEXT struct text plain = {0};
    text_add(&mangled, "_Z1fI1AIiiE");
    for (const char *previous = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *previous; previous++)
        text_format(&mangled, "S0_IS%c_S%c_E", *previous, *previous);
    text_add(&mangled, "Evv");
    assert_false(demangle(&plain, text_string(&mangled)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_lose_parameters_hashes_and_versions),
        cmocka_unit_test(d_keeps_its_templates_and_enclosing_functions),
        cmocka_unit_test(ocaml_java_and_legacy_rust),
        cmocka_unit_test(recent_cplusplus),
        cmocka_unit_test(plain_and_broken_names_are_left_alone),
        cmocka_unit_test(long_names_are_demangled),
        cmocka_unit_test(a_name_that_doubles_at_each_step_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
