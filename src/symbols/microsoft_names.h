// Reads the symbols of Microsoft's C++ compiler, as far as the end of the function's name.
//
//     ?push_back@?$vector@HV?$allocator@H@std@@@std@@QEAAXAEBH@Z
//     std::vector<int,std::allocator<int> >::push_back
#pragma once

// Returns a new string, or NULL if the symbol is damaged or uses a rare construct.
char *microsoft_name(const char *symbol);
