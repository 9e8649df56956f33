from plant_bringup.cli import main

if __name__ == "__main__":
    main()
