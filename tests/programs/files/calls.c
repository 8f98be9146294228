/* A shared library that calls through its PLT, and has a function that it does not export. */
int first_import(int value);
int second_import(int value);
int third_import(int value);
int exported(int value);

int exported(int value)
{
    return first_import(value) + second_import(value);
}

static __attribute__((noinline, used)) int hidden(int value)
{
    return third_import(value) + 1;
}
