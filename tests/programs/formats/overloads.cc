int scale(int value)
{
    return 2 * value;
}

double scale(double value)
{
    return 3 * value;
}

int alone(int value)
{
    return value;
}
