/* Makes the loader take a native host for a custom host of .NET. */
int get_hostfxr_path(void);

int get_hostfxr_path(void)
{
    return -1;
}
