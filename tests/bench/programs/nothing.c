// The shortest native program.
int main(void)
{
    return 0;
}
