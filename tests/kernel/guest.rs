//! A Debian kernel under QEMU, with a shell on its first serial port and the controller on its second.

use std::{
    fs,
    io::{BufRead, BufReader, Lines, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
};

use crate::controller::Controller;

const INIT: &str = "#!/bin/busybox sh\n/bin/busybox --install -s /bin\nmount -t proc proc /proc\nmount -t sysfs sys /sys\n\
    mount -t devtmpfs dev /dev\nstty -echo\necho finished 0\nwhile read -r line; do eval \"$line\"; echo finished $?; done\n";

pub struct Guest {
    pub controller: Controller,
    qemu: Child,
    console: Lines<BufReader<ChildStdout>>,
    _folder: tempfile::TempDir,
}

impl Guest {
    /// Each of `files` appears under `/files`.
    pub fn boot(files: Vec<(String, Vec<u8>)>) -> Self {
        let (prepared, folder) =
            (PathBuf::from(std::env::var_os("TREPANG_TEST_KERNEL").unwrap()), tempfile::tempdir().unwrap());
        let root = folder.path().join("root");
        for (path, bytes) in files
            .into_iter()
            .map(|(name, bytes)| (root.join("files").join(name), bytes))
            .chain([(root.join("init"), INIT.into())])
        {
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
        }
        let pack = r#"cp -a "$1"/root/. . && cp "$2" bin/ && chmod +x init && mkdir -p proc sys dev tmp &&
            cp -L --parents $(ldd "$2" "$3" | grep -o '/[^ ]* (' | tr -d '(' | sort -u) . && find . | cpio -o -H newc --quiet > ../initrd"#;
        let arguments =
            [&prepared, Path::new(env!("CARGO_BIN_EXE_trepang")), Path::new(env!("TREPANG_BUNDLED_RUNTIME"))];
        assert!(
            Command::new("sh")
                .args(["-c", pack, "pack"])
                .args(arguments)
                .current_dir(&root)
                .status()
                .unwrap()
                .success()
        );
        let controller = Controller::new();
        // The time limit turns a guest that hangs into a failed test.
        let mut qemu = Command::new("timeout")
            .args("1200 qemu-system-x86_64 -accel tcg -cpu Nehalem -m 1024 -nic none -display none -monitor none -no-reboot".split(' '))
            .args(["-append", "console=ttyS0 quiet panic=-1", "-serial", "stdio", "-serial", "chardev:uart", "-chardev"])
            .arg(format!("serial,id=uart,path={}", controller.port.display()))
            .args([Path::new("-kernel"), &prepared.join("vmlinuz"), Path::new("-initrd"), &folder.path().join("initrd")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let console = BufReader::new(qemu.stdout.take().unwrap()).lines();
        let mut guest = Self { controller, qemu, console, _folder: folder };
        guest.output_of("the boot");
        guest
    }

    /// Runs a command that must succeed, and gives what it printed.
    #[track_caller]
    pub fn shell(&mut self, command: &str) -> String {
        writeln!(self.qemu.stdin.as_ref().unwrap(), "{command}").unwrap();
        self.output_of(command)
    }

    #[track_caller]
    fn output_of(&mut self, command: &str) -> String {
        let mut output = String::new();
        loop {
            let line =
                self.console.next().unwrap_or_else(|| panic!("the guest stopped in {command}: {output}")).unwrap();
            match line.trim().split_once("finished ") {
                Some((_, "0")) => return output,
                Some((_, code)) => panic!("{command} exited with {code}: {output}"),
                None => output += &format!("{}\n", line.trim()),
            }
        }
    }

    pub fn write_settings(&mut self, settings: &str) {
        self.shell(&format!("printf '{}' > /files/trepang.toml", settings.replace('\n', "\\n")));
    }

    pub fn start_service(&mut self, settings: &str) {
        self.write_settings(settings);
        self.controller.receive();
        self.shell("trepang run --config /files/trepang.toml > /tmp/log 2>&1 & service=$!");
    }

    /// Sends SIGTERM, checks that it exits with 0, and gives its log.
    pub fn stop_service(&mut self) -> String {
        self.shell("kill $service && wait $service && cat /tmp/log")
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        if std::thread::panicking() && writeln!(self.qemu.stdin.as_ref().unwrap(), "cat /tmp/log").is_ok() {
            self.console
                .by_ref()
                .map_while(Result::ok)
                .take_while(|line| !line.contains("finished "))
                .for_each(|line| eprintln!("{line}"));
        }
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.qemu), rustix::process::Signal::TERM).ok();
        self.qemu.wait().ok();
    }
}
