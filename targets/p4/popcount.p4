/// Part of a control. It is an action since p4c folds statements into one expression, which would
/// double at each step.

    bit<64> ones;
    action popcount() {
        ones = ones - ((ones >> 1) & 0x5555555555555555);
        ones = (ones & 0x3333333333333333) + ((ones >> 2) & 0x3333333333333333);
        ones = (ones + (ones >> 4)) & 0x0f0f0f0f0f0f0f0f;
        ones = ones + (ones >> 8);
        ones = ones + (ones >> 16);
        ones = (ones + (ones >> 32)) & 0x7f;
    }
