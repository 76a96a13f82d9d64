#pragma once

// Lets a rank work for so long, and for as long as the platform's noise interrupts it meanwhile.
[[gnu::visibility("hidden")]] void spend(double seconds);
