// Keeps V8 compiling and running new functions for argv[2] seconds.
"use strict";
const end = Date.now() + 1000 * Number(process.argv[2]);
let sum = 0;
for (let round = 0; Date.now() < end; round++) {
    const mix = new Function("count", `let state = ${round};
        for (let i = 0; i < count; i++) state = (state * ${2 * round + 3} + i) | 0;
        return state;`);
    for (let call = 0; call < 200; call++)
        sum += mix(5000);
}
console.log(sum);
