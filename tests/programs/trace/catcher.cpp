// Exceptions that land in hot and in cold code. Each after_ function is called once.
#define FUNCTION extern "C" __attribute__((noipa))

static volatile int count;

// Sorting the registered frames would take millions of steps; .eh_frame_hdr has them sorted.
FUNCTION void __wrap___register_frame_info()
{
}

FUNCTION void __wrap___deregister_frame_info()
{
}

FUNCTION void after_cleanup()
{
    count = 1;
}

FUNCTION void after_catch()
{
    count = 2;
}

FUNCTION void after_own_throw()
{
    count = 3;
}

struct Guard {
    __attribute__((always_inline)) ~Guard()
    {
        after_cleanup();
    }
};

FUNCTION void thrower()
{
    throw 1;
}

FUNCTION void guarded()
{
    Guard guard;
    thrower();
}

FUNCTION void catcher()
{
    try {
        guarded();
    } catch (int) {
        after_catch();
    }
    try {
        if (count)
            throw 2;
    } catch (int) {
        after_own_throw();
    }
}

int main()
{
    catcher();
    return 0;
}
