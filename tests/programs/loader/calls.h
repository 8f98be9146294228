#pragma once

unsigned long first_entry(unsigned long rounds);
unsigned long first_leaf(unsigned long rounds);
unsigned long second_outer(unsigned long rounds);
