/* Built several times, with -DNAME=... */
static volatile int sink;

static void NAME(void)
{
    sink++;
}

void entry(void)
{
    NAME();
}
