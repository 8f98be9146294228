//! Iterator adapters and a method, which rustc inlines several levels deep.
#![no_std]

struct Mixer(u64);

impl Mixer {
    fn step(&mut self, value: u64) {
        self.0 = self.0.wrapping_mul(31) ^ value;
    }
}

#[no_mangle]
pub extern "C" fn leaf(rounds: u64) -> u64 {
    let mut mixer = Mixer(1);
    (0..rounds).filter(|n| n % 3 == 1).for_each(|n| mixer.step(n));
    mixer.0
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
