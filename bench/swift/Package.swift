// swift-tools-version: 6.0

import PackageDescription

// A package of its own, so that it uses the library as an app does.
let package = Package(
    name: "Benchmark",
    platforms: [.macOS(.v13)],
    dependencies: [.package(name: "caudao", path: "../..")],
    targets: [
        .executableTarget(
            name: "Benchmark",
            dependencies: [
                .product(name: "Caudao", package: "caudao"),
                .product(name: "CaudaoURLSession", package: "caudao"),
            ],
            path: "Sources")
    ]
)
